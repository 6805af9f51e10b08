#!/bin/sh
# Builds the release files in dist. `make dist` runs it.
set -eu
umask 022
version=${VERSION:-$(bin/githarness --version | sed 's/^githarness v*//; s/^devel$/0.0.0/')}
rm -rf dist
mkdir dist
for target in linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64.exe windows_arm64.exe; do
	pair=${target%.exe}
	GOOS="${pair%_*}" GOARCH="${pair#*_}" make -s build OUT="dist/githarness_${version}_$target"
done
for arch in amd64 arm64; do
	root=dist/deb
	mkdir -p $root/DEBIAN $root/usr/bin $root/usr/share/doc/githarness
	cp "dist/githarness_${version}_linux_$arch" $root/usr/bin/githarness
	ln -s githarness $root/usr/bin/git-harness
	sh scripts/extras.sh bin/githarness $root/usr/share
	mv $root/usr/share/zsh/site-functions $root/usr/share/zsh/vendor-completions
	cp -R README.md CHANGELOG.md docs $root/usr/share/doc/githarness
	cp LICENSE $root/usr/share/doc/githarness/copyright
	cat >$root/DEBIAN/control <<-END
		Package: githarness
		Version: $(echo "$version" | tr - '~')
		Architecture: $arch
		Maintainer: The githarness project
		Depends: git (>= 1:2.36)
		Section: vcs
		Priority: optional
		Description: coordinates coding agents and people in one repository, with git alone
	END
	dpkg-deb --root-owner-group -Zgzip --build $root "dist/githarness_${version}_$arch.deb" >/dev/null
	rm -r $root
done
cd dist
sha256sum githarness_* >SHA256SUMS
ls
