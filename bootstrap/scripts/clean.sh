# shellcheck shell=sh disable=SC2154
# Removes the minion's keys and our configuration.
for name in minion.pem minion.pub minion.pem.next minion.pub.next minion_master.pub; do
	rm -f "$pki_dir/$name"
done
rm -f "$drop_in_file" "$sign_key_file" "$id_file"
