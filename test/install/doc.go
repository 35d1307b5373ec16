// Package install tries the ways in which users get Pando.
// `make test-install` runs its tests, which need the build tag install.
package install
