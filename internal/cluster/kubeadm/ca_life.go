package kubeadm

import "time"

// CALife is how long a new CA is valid.
func (c *Config) CALife() time.Duration {
	if life := c.cluster.CACertificateValidityPeriod; life != nil {
		return life.Duration
	}
	return 10 * 365 * 24 * time.Hour
}
