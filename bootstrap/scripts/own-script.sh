# shellcheck shell=sh disable=SC2154
# Runs the user's deploy script, which is on stdin, with the NAME=VALUE arguments in
# its environment. It goes through its interpreter, since the disk may be noexec.
private_dir "$state_dir"
deploy_file=$state_dir/deploy
(umask 077 && cat >"$deploy_file")
interpreter=$(sed -n '1s/^#! *//p' "$deploy_file")
status=0
(
	for assignment; do export "${assignment?}"; done
	eval "${interpreter:-sh} \"\$deploy_file\" $script_args"
) </dev/null || status=$?
rm -f "$deploy_file"
[ "$status" -eq 0 ]
