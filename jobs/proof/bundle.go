package proof

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const (
	bundleMediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	payloadType     = "application/vnd.in-toto+json"
)

// bundle is a Sigstore bundle for a key of one's own, with no certificate and no transparency log.
type bundle struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		PublicKey struct {
			Hint string `json:"hint"`
		} `json:"publicKey"`
	} `json:"verificationMaterial"`
	Envelope envelope `json:"dsseEnvelope"`
}

// envelope differs from [dsse.Envelope] in having no key id, which cosign rejects in a bundle.
type envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	Sig []byte `json:"sig"`
}

func (e envelope) digest() []byte {
	sum := sha256.Sum256(dsse.PAE(e.PayloadType, e.Payload))
	return sum[:]
}

// seal signs a statement and returns the contents of proof.json.
func seal(statement []byte, key *Key) ([]byte, error) {
	b := bundle{MediaType: bundleMediaType, Envelope: envelope{PayloadType: payloadType, Payload: statement}}
	b.Material.PublicKey.Hint = key.public.ID()
	sig, err := ecdsa.SignASN1(rand.Reader, key.private, b.Envelope.digest())
	if err != nil {
		return nil, fmt.Errorf("sign the proof: %w", err)
	}
	b.Envelope.Signatures = []signature{{sig}}
	data, err := json.MarshalIndent(b, "", "  ")
	return append(data, '\n'), err
}

// unseal returns the statement in proof.json if one of the keys signed it.
func unseal(data []byte, keys []PublicKey) ([]byte, error) {
	b, err := parseBundle(data)
	if err != nil {
		return nil, err
	}
	// The hint is not signed. It picks a trusted key, and so tells a wrong key from a changed payload.
	hint := b.Material.PublicKey.Hint
	i := slices.IndexFunc(keys, func(k PublicKey) bool { return k.key != nil && k.ID() == hint })
	if i < 0 {
		return nil, fmt.Errorf("%w: it names the key %.44q; get the right one with `errand key --all` on the server that "+
			"made the proof", ErrWrongKey, hint)
	}
	if !ecdsa.VerifyASN1(keys[i].key, b.Envelope.digest(), b.Envelope.Signatures[0].Sig) {
		return nil, fmt.Errorf("%w: %s was changed after it was signed", ErrSignature, BundleFile)
	}
	return b.Envelope.Payload, nil
}

func parseBundle(data []byte) (bundle, error) {
	var b bundle
	if len(data) > MaxBundleSize {
		return b, errTooLarge(BundleFile, MaxBundleSize)
	}
	if err := json.Unmarshal(data, &b); err != nil {
		return b, fmt.Errorf("%w: %s is not a Sigstore bundle: %w", ErrMalformed, BundleFile, err)
	}
	if b.MediaType != bundleMediaType || b.Envelope.PayloadType != payloadType || len(b.Envelope.Signatures) != 1 {
		return b, fmt.Errorf("%w: %s is not a Sigstore bundle of version 0.3 with an in-toto statement and one "+
			"signature", ErrMalformed, BundleFile)
	}
	// Anything else would be unsigned, and another reader might take it for what was verified: encoding/json reads
	// "Payload" as "payload", and jq does not.
	if understood, err := json.Marshal(b); err != nil || !sameJSON(data, understood) {
		return b, fmt.Errorf("%w: %s has fields that Errand does not write", ErrMalformed, BundleFile)
	}
	return b, nil
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
