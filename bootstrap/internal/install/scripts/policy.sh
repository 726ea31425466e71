#!/bin/sh
# Keeps the scripts of dpkg's packages from starting the minion.
# shellcheck disable=SC2154 # $policy_script is the text of policy-rc.d.sh.

policy=/usr/sbin/policy-rc.d

policy_is_ours() { grep -qs 'Written by saltstrap' "$policy"; }

# The policy acts only below this shell, so one that a power cut leaves does no harm.
hold_service() {
	export SALTSTRAP_INSTALLING=1
	policy_is_ours && return
	rm -f "$policy.saltstrap-saved"
	if [ -e "$policy" ] || [ -L "$policy" ]; then
		ln -P "$policy" "$policy.saltstrap-saved" || return
	fi
	printf '%s' "$policy_script" | cat >"$policy.saltstrap-new" && chmod 755 "$policy.saltstrap-new" &&
		sync "$policy.saltstrap-new" && mv -f "$policy.saltstrap-new" "$policy"
}

release_service() {
	if policy_is_ours; then
		mv -f "$policy.saltstrap-saved" "$policy" 2>/dev/null || rm -f "$policy"
	fi
	rm -f "$policy.saltstrap-saved" "$policy.saltstrap-new"
}
