package graphql

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInputComesInAnyForm(t *testing.T) {
	variables := Object{"id": "PR_1", "input": Object{"id": "PR_1"}}
	for _, query := range []string{
		`mutation { mark(input: {id: "PR_1"}) { done } }`,
		`mutation Named($id: ID!) { mark(input: {id: $id,}) { done } }`,
		`mutation($input:MarkInput!){mark(input: $input){done}}`,
	} {
		field, err := ParseMutation(query, variables)
		require.NoError(t, err, query)
		assert.Equal(t, Object{"input": Object{"id": "PR_1"}}, field.Arguments, query)
	}
}

func TestMalformedQueries(t *testing.T) {
	for _, query := range []string{
		``, `mutation`, `mutation { mark`, `mutation { mark(input: {`, `mutation { mark(input: $id) { done } }`,
		`mutation { a b }`, `mutation { a } more`, `query { a }`,
	} {
		_, err := ParseMutation(query, nil)
		assert.Error(t, err, query)
	}
}

func TestSelect(t *testing.T) {
	value := Object{"pull": Object{"id": 1, "draft": true}}
	selectFrom := func(selection string) (any, error) {
		field, err := ParseMutation("mutation { mark "+selection+" }", nil)
		require.NoError(t, err)
		return field.Select(value)
	}
	result, err := selectFrom("{ pull { key: id } }")
	require.NoError(t, err)
	assert.Equal(t, Object{"pull": Object{"key": 1}}, result)
	for _, selection := range []string{"", "{ pull }", "{ pull { title } }", "{ pull { id { more } } }"} {
		_, err := selectFrom(selection)
		assert.Error(t, err, selection)
	}
}
