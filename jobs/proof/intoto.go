package proof

import (
	"bytes"
	"encoding/json"
	"fmt"

	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"
)

const (
	commitDigest = string(intoto.AlgorithmGitCommit)
	treeDigest   = string(intoto.AlgorithmGitTree)
)

func marshalStatement(m Statement) ([]byte, error) {
	// encoding/json replaces invalid UTF-8, which protobuf would refuse.
	fields, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	statement := &intoto.Statement{
		Type: intoto.StatementTypeUri,
		Subject: []*intoto.ResourceDescriptor{{
			Name:   validText(m.Repository),
			Digest: map[string]string{commitDigest: m.Head.Commit, treeDigest: m.Head.Tree},
		}},
		PredicateType: PredicateType,
		Predicate:     &structpb.Struct{},
	}
	if err := protojson.Unmarshal(fields, statement.Predicate); err != nil {
		return nil, err
	}
	if err := statement.Validate(); err != nil {
		return nil, fmt.Errorf("the head needs a full commit and tree: %w", err)
	}
	data, err := protojson.Marshal(statement)
	if err != nil {
		return nil, err
	}
	// protojson varies its white space on purpose.
	var compact bytes.Buffer
	err = json.Compact(&compact, data)
	return compact.Bytes(), err
}

// parseStatement ignores fields that it does not know, so that a later version may add some.
func parseStatement(data []byte) (*Statement, error) {
	var statement intoto.Statement
	err := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, &statement)
	if err == nil {
		err = statement.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the payload is not an in-toto statement: %w", ErrMalformed, err)
	}
	if statement.PredicateType != PredicateType {
		return nil, fmt.Errorf("%w: its predicate type is %.80q, and this version of Errand reads only %s",
			ErrMalformed, statement.PredicateType, PredicateType)
	}

	var m Statement
	fields, err := protojson.Marshal(statement.Predicate)
	if err == nil {
		err = json.Unmarshal(fields, &m)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the manifest cannot be read: %w", ErrMalformed, err)
	}

	digest := statement.Subject[0].Digest
	if len(statement.Subject) != 1 || m.Head.Commit == "" || m.Head.Tree == "" ||
		digest[commitDigest] != m.Head.Commit || digest[treeDigest] != m.Head.Tree {
		return nil, fmt.Errorf("%w, which is commit %.64q with tree %.64q", ErrSubject, m.Head.Commit, m.Head.Tree)
	}
	return &m, nil
}
