#!/bin/bash
# The first process of the lab's namespaces: slurm_boot.sh TREE STATE SHARED NODE...
# Everything that it writes is on a tmpfs or in STATE, so several labs can use one tree.
set -euo pipefail
tree=$1 state=$2 shared=$3
shift 3
umask 022
read -r host_pid _ </proc/self/stat # /proc is still the host's.

mount --bind "$tree" "$tree"
mount -t proc proc "$tree/proc"
mount -t sysfs -o ro sysfs "$tree/sys"
for folder in run var/log var/spool var/lib/munge dev; do mount -t tmpfs -o mode=755 tmpfs "$tree/$folder"; done
mount -t tmpfs tmpfs "$tree/tmp"
for device in null:3 zero:5 random:8 urandom:9 nvidia{0..3}:3; do # The GPUs are copies of /dev/null.
    mknod -m 666 "$tree/dev/${device%:*}" c 1 "${device#*:}"
done
ln -s /proc/self/fd "$tree/dev/fd"
mkdir -p "$tree$shared"
mount --bind "$shared" "$tree$shared"
mount --bind "$state" "$tree/etc/slurm"
echo "$host_pid" >"$state/pid"

exec env -i PATH=/usr/sbin:/usr/bin chroot "$tree" tini -- bash -ec '
    hostname lab
    ip link set lo up
    ip addr add 127.0.0.2/8 dev lo # getaddrinfo ignores 127.0.0.1 when it looks for IPv4.
    install -d -o munge -g munge /run/munge /var/log/munge /var/lib/munge
    setpriv --reuid munge --regid munge --clear-groups munged
    slurmctld
    for node; do slurmd -N "$node"; done
    touch /etc/slurm/booted
    read -r _ # The lab ends when its input closes, so it cannot outlive the tests.
' boot "$@"
