package sandbox

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declared is a backend that only has traits and a listing, and notes what it is asked.
type declared struct {
	traits  Traits
	listed  []Workspace
	failure error
	started []Spec
	removed []string
}

func (d *declared) Traits() Traits                            { return d.traits }
func (d *declared) List(context.Context) ([]Workspace, error) { return d.listed, d.failure }

func (d *declared) Start(_ context.Context, spec Spec) (Instance, error) {
	d.started = append(d.started, spec)
	return nil, d.failure
}

func (d *declared) Remove(_ context.Context, id string) error {
	d.removed = append(d.removed, id)
	return d.failure
}

func declare(name string, isolation Isolation, capabilities ...Capability) *declared {
	return &declared{traits: Traits{Name: name, Isolation: isolation, Egress: EveryEgressMode(), Capabilities: capabilities}}
}

func TestTheRouterRefusesAMismatchAtStartUpAndAtUse(t *testing.T) {
	plain, strong, open, silent := declare("plain", IsolationContainer), declare("strong", IsolationVM, Images),
		declare("open", IsolationContainer), &declared{traits: Traits{Name: "silent"}}
	open.traits.Egress = []EgressMode{EgressUnrestricted}
	router, err := NewRouter(IsolationContainer, plain, strong, open, silent, declare("weak", IsolationNone))
	require.NoError(t, err)

	for _, c := range []struct {
		needs Needs
		code  Code
		ways  string
	}{
		{Needs{Backend: "weak"}, CodeIsolation, "set sandbox.backend to a stronger backend, or lower sandbox.min_isolation"},
		{Needs{Backend: "weak", Profile: "p", MinIsolation: IsolationNone}, CodeIsolation, "or lower sandbox.min_isolation"},
		{Needs{Profile: "p", MinIsolation: IsolationHardened}, CodeIsolation,
			"set profiles.p.sandbox.backend to a stronger backend, or lower profiles.p.sandbox.min_isolation"},
		{Needs{Backend: "silent"}, CodeIsolation, "isolation is undeclared"},
		{Needs{MinIsolation: "vault"}, CodeInvalid, "no level of isolation"},
		{Needs{Image: "node"}, CodeUnsupported, "cannot run a chosen image; set sandbox.backend to one that can, or remove"},
		{Needs{Capabilities: []Capability{KeepsWorkspaces}}, CodeUnsupported, "cannot keep a workspace"},
		{Needs{Backend: "open"}, CodeEgress, "closed egress; set sandbox.backend to one that does, or set egress.max_mode"},
		{Needs{Backend: "open", Egress: EgressUnrestricted, Probed: true}, CodeEgress, "or turn gates.require_verified_egress off"},
		{Needs{Backend: "absent"}, CodeUnavailable, `no backend "absent"`},
	} {
		_, atUse := Open(t.Context(), router.For(c.needs), Spec{Workspace: "w"})
		for _, err := range []error{router.Check(c.needs), atUse} {
			var refusal *Error
			require.ErrorAs(t, err, &refusal, "%+v", c.needs)
			assert.Equal(t, []any{c.code, "route", false}, []any{refusal.Code, refusal.Op, refusal.Retryable})
			assert.ErrorContains(t, err, c.ways)
		}
	}
	assert.Empty(t, append(append(plain.started, strong.started...), open.started...), "there is no fall-back")
	_, err = NewRouter("vault", plain)
	assert.True(t, IsCode(err, CodeInvalid))
}

func TestARouteLeadsToTheNamedBackend(t *testing.T) {
	plain, strong := declare("plain", IsolationContainer), declare("strong", IsolationVM, Images)
	router, err := NewRouter(IsolationContainer, plain, strong)
	require.NoError(t, err)
	assert.Equal(t, "plain", router.For(Needs{}).Traits().Name)

	route := router.For(Needs{Backend: "strong", MinIsolation: IsolationHardened, Image: "node"})
	_, err = route.Start(t.Context(), Spec{Workspace: "w"})
	require.NoError(t, err)
	assert.Equal(t, []Spec{{Workspace: "w", Image: "node"}}, strong.started)
	assert.Equal(t, "node", route.Traits().Image)
}

func TestABackendThatIsDownHidesNoOthersWorkspaces(t *testing.T) {
	down, up := declare("down", IsolationVM), declare("up", IsolationVM)
	down.failure = errors.New("down")
	up.listed = []Workspace{{ID: "w"}}
	router, err := NewRouter(IsolationContainer, down, up)
	require.NoError(t, err)
	listed, err := router.List(t.Context())
	assert.Equal(t, up.listed, listed)
	assert.ErrorIs(t, err, down.failure)
	assert.ErrorIs(t, router.Remove(t.Context(), "w"), down.failure)
	assert.Equal(t, []string{"w"}, up.removed)
}
