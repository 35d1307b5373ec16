package addon

// Digests returns the revision of each addon, by name. That of an absent addon is empty.
func (s *Set) Digests() map[string]string {
	digests := map[string]string{}
	for _, a := range s.addons {
		if digests[a.name] = ""; !a.absent {
			digests[a.name] = a.fetched.RevisionFor(s.cluster, nil)
		}
	}
	return digests
}
