package bundle

import "fmt"

// RateLimitError says that a registry rejects pulls for now, because there have been too many.
type RateLimitError struct {
	Registry string
	Err      error
}

func (e *RateLimitError) Error() string {
	return e.Err.Error() + "; the registry limits pulls, so try again later"
}

func (e *RateLimitError) Unwrap() error { return e.Err }

// AmbiguousImageError says that a folder has two images that could fill one role.
type AmbiguousImageError struct {
	Arch          string
	Role          Role
	First, Second string
}

func (e *AmbiguousImageError) Error() string {
	return fmt.Sprintf("for %s it has both %s and %s", e.Arch, e.First, e.Second)
}

// withRemedy appends the front end's advice to err, if it has any.
func (s Source) withRemedy(err error) error {
	if err == nil || s.Remedy == nil || s.Remedy(err) == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, s.Remedy(err))
}
