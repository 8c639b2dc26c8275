package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// life is a thread as the store holds it between moves, with what must be remembered to judge the next.
type life struct {
	t      *testing.T
	thread *Thread
	job    *Job
	now    time.Time
	// pause is the operator's switch.
	pause bool
	story []string
	keys  map[string]bool
	// met collects the moves that were accepted and the changes of state that they made.
	met map[string]bool
}

func newLife(t *testing.T, place Place, met map[string]bool) *life {
	r := NewThread(place, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	require.NoError(t, r.Start(Order{Kind: Fix, Cause: ByPerson, Requester: person, Place: place, Inputs: []Input{{Kind: InputRequest}}}))
	if !place.Repo.Local() {
		r.Thread.Targets[0].PullRequest = &PullRequest{Number: 8}
	}
	return &life{t: t, thread: r.Thread, job: r.Job, now: r.Now, keys: map[string]bool{}, met: met}
}

func (l *life) record() *Record { return &Record{Thread: l.thread, Job: l.job, Now: l.now} }

func (l *life) holds(rule string, ok bool) {
	if !ok {
		l.t.Fatalf("broken: %s\nafter: %s\njob: %s", rule, strings.Join(l.story, "; "), l.encode(l.job))
	}
}

func (l *life) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	require.NoError(l.t, err)
	return encoded
}

// make makes a move on a copy that has been through JSON, as in the store, and holds the result against the rules.
func (l *life) make(m move) {
	l.now = l.now.Add(5 * time.Second)
	l.story = append(l.story, m.name)
	before, r := l.record(), &Record{}
	stored := l.encode(before)
	require.NoError(l.t, json.Unmarshal(stored, r))
	same := r.Job
	if m.do(r) != nil {
		l.holds("a refused move changes nothing", bytes.Equal(stored, l.encode(r)))
		return
	}
	r.SetPaused(l.pause)
	l.thread = r.Thread
	l.job = r.Job
	l.met[m.name], l.met[fmt.Sprint(before.Job.State, " to ", same.State)] = true, true

	l.checkShape(same)
	l.checkShape(r.Job)
	l.checkChange(before.Job, same, r)
	l.checkNothingIsLost(before, same, r)
	l.checkWhatPeopleAreTold(before.Job, same, r)
}

func (l *life) checkShape(j *Job) {
	l.holds("a job waits for something, and only a waiting one does", (j.State == Waiting) == (j.Wait != nil))
	l.holds("only a queued job is paused", j.State == Queued || !j.Paused)
	l.holds("a job that owes a proof neither waits nor is paused", !j.PushBegun || j.State != Waiting && !j.Paused)
	l.holds("the outbox has a job that is being delivered", j.Step != Delivering || j.State != Queued && j.State != Waiting)
	switch j.State {
	case Failed, Cancelled:
		l.holds("a stopped job has the reason for its state", j.Stop != nil && j.Stop.State() == j.State)
		l.holds("a job that has begun to push is not cancelled", !j.PushBegun || j.State == Failed)
	case Queued, Waiting, Succeeded:
		l.holds("a request to stop is not left where no worker looks", j.Stop == nil)
	}
	if j.WaitingFor(ForAnswer) {
		l.holds("nobody is asked while an instruction is unread", len(j.Unheard()) == 0)
		asked := l.thread.Questions[len(l.thread.Questions)-1]
		l.holds("the open question is the thread's last", asked.Text == j.Wait.Question.Text && asked.Answer == "" && !asked.Assumed)
	}
	l.holds("a discarded job does not go on", !j.WorkRemoved || !j.State.Live())
}

var successors = map[State][]State{
	Queued:  {Running, Cancelled},
	Running: {Queued, Waiting, Succeeded, Failed, Cancelled},
	Waiting: {Queued, Cancelled},
}

func (l *life) checkChange(was, is *Job, r *Record) {
	l.holds("a job follows the diagram", was.State == is.State || slices.Contains(successors[was.State], is.State))
	l.holds("the time in a state starts with it", was.State == is.State || is.Since.Equal(l.now))
	l.holds("no push begins after a stop was asked for", was.PushBegun || !is.PushBegun || was.Stop == nil)
	l.holds("a push that has begun is owed its proof", !was.PushBegun || is.PushBegun || is.State == Failed && is.Partial != nil)
	l.holds("only a person's word approves", was.Approved() || !is.Approved() || was.WaitingFor(ForApproval) && l.story[len(l.story)-1] == "continue")
	if was.Stop != nil && is.Stop != nil {
		l.holds("the first reason to stop stands", is.Stop.Reason == was.Stop.Reason || is.Partial != nil)
	}
	if next := r.Job; next != is {
		l.holds("a thread has one live job", !is.State.Live() && slices.Contains(r.Earlier, is) && next.State == Queued)
		l.holds("a new job has its own id, and no approval or budget", next.ID != is.ID && !next.Approved() && next.Budget() == 0)
		l.holds("every job acts for somebody", next.Requester != "")
	}
}

func texts(inputs []Input) (all []string) {
	for _, in := range inputs {
		all = append(all, in.Text)
	}
	return all
}

func (l *life) checkNothingIsLost(before *Record, is *Job, r *Record) {
	was, next := before.Job, r.Job
	l.holds("inputs are only added", len(is.Inputs) >= len(was.Inputs) && slices.Equal(texts(was.Inputs), texts(is.Inputs[:len(was.Inputs)])))
	if was.State.Live() && is.State == Succeeded && len(is.Unheard()) > 0 {
		l.holds("what came too late is the next round", next != is && slices.Equal(texts(is.Unheard()), texts(next.Unheard())))
	}
	if next != is && next.RetryOf != "" {
		l.holds("a retry has the work", !was.WorkRemoved && len(next.Work) == len(was.Work) && next.Workspace == was.Workspace)
		l.holds("a retry has the inputs", slices.Equal(texts(was.Inputs), texts(next.Inputs[:len(was.Inputs)])))
		l.holds("a retry owes the same proof", next.PushBegun == was.PushBegun && next.Publishing() == was.Publishing())
	}
	var heard []string
	for _, remark := range r.Thread.FollowUps {
		l.holds("the agent takes an instruction in once", !slices.Contains(heard, remark.Text))
		heard = append(heard, remark.Text)
	}
	automatic := 0
	if next != is && next.Cause == ByCI {
		automatic = 1
	}
	if rounds := r.Thread.AutoRounds; rounds != before.Thread.AutoRounds+automatic {
		byPerson := slices.ContainsFunc(r.Events, func(e Event) bool {
			return slices.Contains([]string{"requested", "retried", "instructed", "resumed"}, e.Action)
		})
		l.holds("only a person restarts the count of automatic rounds",
			rounds == 0 && byPerson && automatic == 0 && l.story[len(l.story)-1] != "the deadline passes")
	}
}

func (l *life) checkWhatPeopleAreTold(was, is *Job, r *Record) {
	for _, event := range r.Events {
		l.holds("an event names who acted, and when", event.Actor != "" && event.At.Equal(l.now))
	}
	moved := was.State != is.State
	l.holds("a change of state is audited", !moved || slices.ContainsFunc(r.Events, func(e Event) bool { return e.JobID == is.ID }))
	if is.Place.Repo.Local() {
		l.holds("a local job writes nothing to GitHub", len(r.Effects) == 0)
		return
	}
	count := func(kind EffectKind, j *Job) (n int) {
		for _, effect := range r.Effects {
			if effect.Kind == kind && effect.JobID == j.ID {
				n++
			}
		}
		return n
	}
	once := func(n int, when bool) bool { return when && n == 1 || !when && n == 0 }
	l.holds("a change of state is shown", !moved || count(ShowStatus, is) == 1)
	l.holds("a new job is shown", r.Job == is || count(ShowStatus, r.Job) == 1)
	l.holds("a stop is told once", once(notices(r, AboutStop), moved && (is.State == Failed || is.State == Cancelled)))
	l.holds("a wait is told once", once(notices(r, AboutWait), moved && is.State == Waiting && l.story[len(l.story)-1] != "ask again"))
	l.holds("work is published once", once(count(PublishWork, is), was.Step != Delivering && is.Step == Delivering))
	var keys []string
	for _, effect := range r.Effects {
		keys = append(keys, effect.Key)
	}
	for _, activity := range r.Activities {
		keys = append(keys, activity.Key)
	}
	for _, key := range keys {
		l.holds("no key is used twice", !l.keys[key])
		l.keys[key] = true
	}
}

// follow makes one move for each choice.
func (l *life) follow(choices []byte) {
	for _, choice := range choices {
		if choice == 0 {
			l.pause = !l.pause
			l.make(move{name: "the operator's switch", do: never(func(*Record) {})})
			continue
		}
		var open []move
		for _, m := range moves {
			if m.when(l.record()) {
				open = append(open, slices.Repeat([]move{m}, m.weight)...)
			}
		}
		l.make(open[int(choice)*len(open)/256])
	}
}

// finish shows that no state is a dead end: with people who answer and a worker that works, the thread comes to rest.
func (l *life) finish() {
	l.pause = false
	l.make(move{name: "the operator resumes", do: never(func(*Record) {})})
	for range 30 {
		r := l.record()
		switch {
		case !r.Live():
			return
		case r.OpenShell() != nil:
			l.make(named("close the shell"))
		case r.Job.WaitingFor(ForAnswer):
			l.make(named("answer"))
		case r.Job.State == Waiting:
			l.make(named("continue"))
		case r.Job.State == Queued:
			l.make(named("begin"))
		case delivering(r):
			l.make(named("publish"))
		case r.Job.Stop != nil:
			l.make(named("fail"))
		default:
			l.make(named("finish the step"))
		}
	}
	l.holds("every job can end", false)
}

func live(t *testing.T, local bool, choices []byte, met map[string]bool) {
	place := issue
	if local {
		place = Place{Repo: Repo{Name: "widgets", Folder: "/widgets"}}
	}
	l := newLife(t, place, met)
	l.follow(choices)
	l.finish()
}

func TestAnyOrderOfMovesKeepsTheRules(t *testing.T) {
	met := map[string]bool{}
	for seed := range uint64(100) {
		random, choices := rand.New(rand.NewPCG(seed, 0)), make([]byte, 50)
		for i := range choices {
			choices[i] = byte(random.Uint32())
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { live(t, seed%5 == 0, choices, met) })
	}
	t.Run("the seeds meet every move and every change of state", func(t *testing.T) {
		for _, m := range moves {
			require.True(t, met[m.name], m.name)
		}
		for from, next := range successors {
			for _, to := range next {
				require.True(t, met[fmt.Sprint(from, " to ", to)], "%s to %s", from, to)
			}
		}
	})
}

func FuzzMoves(f *testing.F) {
	f.Add(false, []byte("\xf0\x90\x90\x90\x90\xd0\x90\x90\x90\x90\xa0"))
	f.Fuzz(func(t *testing.T, local bool, choices []byte) {
		live(t, local, choices[:min(len(choices), 100)], map[string]bool{})
	})
}
