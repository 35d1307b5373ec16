package addon

// Digests returns the Content.Digest of each addon, by name. That of an absent addon is empty.
func (s *Set) Digests() map[string]string {
	digests := map[string]string{}
	for _, a := range s.addons {
		digests[a.name] = a.content.Digest
	}
	return digests
}
