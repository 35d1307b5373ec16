# Records the end of a rotation, and then removes the files in the arguments, which only the rotation needed.
mv /var/lib/pando/mark.next /var/lib/pando/mark.json
sync -d /var/lib/pando
rm -f -- "$@"
