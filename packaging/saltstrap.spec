# Wraps the files that dist.sh has staged. The binary is static and already stripped.
%global __os_install_post %{nil}
%global _build_id_links none
%global debug_package %{nil}

Name: saltstrap
Version: %{number}
Release: 1
Summary: Turn machines that answer SSH into Salt minions
License: Unspecified
AutoReqProv: no

%description
saltstrap reads salt-cloud's saltify files, installs the minion, and registers
its key on every master. It can be run again at any moment.

%install
cp -a %{staged}/. %{buildroot}

%files
/usr/bin/saltstrap
/usr/lib/systemd/system/*.service
/usr/share/bash-completion/completions/saltstrap
/usr/share/fish/vendor_completions.d/saltstrap.fish
/usr/share/zsh/site-functions/_saltstrap
%doc /usr/share/doc/saltstrap
%doc /usr/share/man/man1/saltstrap.1.gz
