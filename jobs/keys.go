package jobs

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// PublicKeys returns every key that has signed this service's proofs, newest first. The first signs now.
func (s *Service) PublicKeys() ([]proof.PublicKey, error) { return s.keys.All() }

// RotateKey gives the operator a new signing key, which a running server uses for its next proof.
func (c *Client) RotateKey(ctx context.Context) (proof.PublicKey, error) {
	if err := c.May(ctx, command.ToRotateKey); err != nil {
		return proof.PublicKey{}, err
	}
	s := c.service
	key, err := s.keys.Rotate()
	if err != nil {
		return key, fmt.Errorf("rotate the signing key: %w", err)
	}
	audit := func(tx *store.Tx) error {
		return tx.AuditAction(job.Operator, "key rotated", "the new key is "+key.ID())
	}
	if err := s.store.Do(context.WithoutCancel(ctx), audit); err != nil {
		return key, fmt.Errorf("the key was rotated, but the audit trail does not say so: %w", err)
	}
	return key, nil
}

// KeyOf returns the key, current or retired, that signed a proof.
func (s *Service) KeyOf(files proof.Files) (proof.PublicKey, error) {
	keys, err := s.keys.All()
	for _, key := range keys {
		if _, err = files.Verify(key); err == nil {
			return key, nil
		}
	}
	return proof.PublicKey{}, fmt.Errorf("find the key of a proof: %w", err)
}
