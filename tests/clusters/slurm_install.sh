#!/bin/bash
# Installs Debian trixie's Slurm 24.11 into the folder $1, from the mirror that this machine's apt uses.
set -euo pipefail
tree=$1
export DEBIAN_FRONTEND=noninteractive PATH=$PATH:/usr/sbin:/sbin

debian_mirror() {
    apt-get indextargets --format '$(REPO_URI) $(LABEL)' | awk '$2 == "Debian" && NF == 2 && !n++ {print $1}'
}
[ -n "$(debian_mirror)" ] || apt-get update
mirror=$(debian_mirror)

rm -rf --one-file-system "$tree"
# In a mount namespace, so that an interrupted install leaves no mounts behind.
unshare --mount debootstrap --variant=minbase trixie "$tree" ${mirror:+"$mirror"}
printf '#!/bin/sh\nexit 101\n' >"$tree/usr/sbin/policy-rc.d" # Start no services.
chmod +x "$tree/usr/sbin/policy-rc.d"
chroot "$tree" apt-get install --yes --no-install-recommends slurmctld slurmd slurm-client munge tini iproute2
chroot "$tree" apt-get clean
echo "127.0.0.1 localhost lab" >"$tree/etc/hosts"
touch "$tree/.ready"
