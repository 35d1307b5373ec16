// Package e2e runs the pando command against real hosts. Its tests need the build tag e2e and root: see docs/lab.md.
// PANDO_LAB_BINARY names a binary to test in place of one built from this checkout, and PANDO_LAB_VERSION a
// Kubernetes version in place of the newest. A file's name starts with the area of its scenarios.
package e2e
