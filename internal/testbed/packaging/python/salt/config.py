def client_config(path):
    return {"sock_dir": "/var/run/salt/master"}
