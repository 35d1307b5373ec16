# Records the components in /run/pando/revisions as good.
# Arguments: "end" if that ends the update, and then the update's paths; or nothing.
keep
[ $# -gt 0 ] || exit 0
shift
for path; do rm -f "$(beside "$path" old)" "$(beside "$path" next)"; done
rm -f /var/lib/pando/trial.json
sync -d /var/lib/pando
