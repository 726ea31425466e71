# shellcheck shell=sh
# Prints the master's configuration and version. Package databases answer in
# milliseconds, while Salt itself takes most of a second.
dump_config "$@"

version=$(dpkg-query -W -f '${db:Status-Status} ${Version}' salt-master 2>/dev/null)
case $version in
installed\ *) ;;
*) version=$(rpm -q --qf '%{VERSION}' salt-master 2>/dev/null) || version=$(salt-master --version 2>/dev/null) ;;
esac
printf 'version=%s\n' "$version"
