package proof

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strconv"
	"strings"
	"testing"

	generator "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const schemaPath = "../../docs/proof.schema.json"

// enums reads the constants of each string type from the source, since reflection cannot list them.
func enums(t *testing.T) map[string][]any {
	file, err := parser.ParseFile(token.NewFileSet(), "evidence.go", nil, 0)
	require.NoError(t, err)
	values := map[string][]any{}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || spec.Type == nil || len(spec.Values) == 0 {
			continue
		}
		value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
		require.NoError(t, err)
		name := spec.Type.(*ast.Ident).Name
		values[name] = append(values[name], value)
	}
	return values
}

func TestSchemaIsCurrent(t *testing.T) {
	values := enums(t)
	r := generator.Reflector{
		AllowAdditionalProperties: true, // later versions may add fields
		ExpandedStruct:            true,
		Mapper: func(t reflect.Type) *generator.Schema {
			if values[t.Name()] == nil {
				return nil
			}
			return &generator.Schema{Type: "string", Enum: values[t.Name()]}
		},
	}
	require.NoError(t, r.AddGoComments(reflect.TypeFor[Statement]().PkgPath(), "."))
	schema := r.Reflect(Statement{})
	schema.ID = PredicateType
	schema.Title = "The predicate of an Errand proof"
	data, err := json.MarshalIndent(schema, "", "  ")
	require.NoError(t, err)
	assertGolden(t, schemaPath, string(data)+"\n")
}

func TestSignedPredicatesFitTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	require.NoError(t, err)
	validate := func(predicate string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(predicate))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	sparse := bareStatement()
	sparse.Runs = []Run{{Way: OnHead, Status: NotRun}}
	sparse.Tests = []Test{{Role: Skipped}}

	key := newKey(t)
	for _, m := range []Statement{sampleStatement(), bareStatement(), sparse} {
		files, err := build(m, sampleFiles(), key)
		require.NoError(t, err)
		payload, err := unseal(files[BundleFile], []PublicKey{key.Public()})
		require.NoError(t, err)
		var statement struct{ Predicate json.RawMessage }
		require.NoError(t, json.Unmarshal(payload, &statement))

		predicate := string(statement.Predicate)
		assert.NoError(t, validate(predicate))
		assert.Error(t, validate(strings.Replace(predicate, `"verdict":"`, `"verdict":"almost `, 1)))
		assert.Error(t, validate(strings.Replace(predicate, `"files":`, `"other":`, 1)))
	}
}
