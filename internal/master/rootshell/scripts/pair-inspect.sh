# shellcheck shell=sh disable=SC2154
# Prints what stands in the way of a rotation, and how far one has got.

# A master that the service did not start could not be started again, and may be a container's first process.
run_by_service() {
	case $init in
	systemd) systemctl -q is-active "$daemon" ;;
	openrc) service_do status >/dev/null 2>&1 ;;
	sysv)
		[ -x "/etc/init.d/$daemon" ] || return
		for pid in $(daemon_pids); do
			if tr '\0' ' ' <"/proc/$pid/cmdline" | grep -qE ' (-d|--daemon) '; then return; fi
		done
		false
		;;
	esac
}

read -r boot </proc/sys/kernel/random/boot_id
printf 'machine=%s/%s\n' "$boot" "$(readlink /proc/self/ns/pid)"
if master_running; then
	echo running=yes
	run_by_service || echo no_service=yes
fi
for file in "$pki_dir"/*.pub; do
	if holds_key "$file" "$from"; then echo same_key=yes; fi
	if is_former_pair "${file%.pub}.pem"; then echo plain_files=yes; fi
done
printf 'serves=%s\n' "$(serves)"
if [ -e "$state/committed" ]; then echo committed=yes; fi
if [ -e "$task_dir/sees-first" ]; then echo sees_first=yes; fi
cd "$state" 2>/dev/null || exit 0
dump_files former.pub new.pub
