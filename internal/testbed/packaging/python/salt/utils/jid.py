import datetime


def gen_jid(opts):
    return datetime.datetime.now().strftime("%Y%m%d%H%M%S%f")
