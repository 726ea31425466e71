# shellcheck shell=sh disable=SC2154
# Shows that the host can switch to the masters' new key, and starts trust-task.sh, which is given as $program.
# The arguments are the masters' HOST PORT pairs, and $files has a line for each file that the switch writes.
printf '%s\n' "$files" | while IFS= read -r file; do check_writable "$(readlink -f "$file")"; done

# A task that is there already stays until the new one is known to work.
trial=$(mktemp -d /run/saltstrap/trust.XXXXXX)
trap 'rm -rf "$trial"' EXIT
place_probe "$trial"
case $(served_key "$trial" any 15 "$@") in
former | new) ;;
*)
	echo "none of its masters answers it with the present key, so it would not see them change" >&2
	exit 1
	;;
esac

end_task trust
trap 'rm -rf "$trial"; end_task trust' EXIT
private_dir "$state_dir"
private_dir "$trust_dir"
place_probe "$trust_dir"
put "$trust_dir/run" 600 "$program"
start_task trust
trap 'rm -rf "$trial"' EXIT
