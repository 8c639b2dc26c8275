package agent

// Cause is why the agent could not go on.
type Cause string

// The causes of an [Error].
const (
	CauseLimit        Cause = "limit" // the Error also wraps a *model.LimitError
	CauseBadKey       Cause = "bad_key"
	CauseNoCredit     Cause = "no_credit"
	CauseUnknownModel Cause = "unknown_model"
	CauseRateLimit    Cause = "rate_limit"
	CauseOutage       Cause = "outage"
	CauseRejected     Cause = "rejected" // the provider refused the request for another reason
	CauseRefusal      Cause = "refusal"
	CauseContextFull  Cause = "context_full"
	CauseTruncated    Cause = "truncated" // the server drops part of what it is sent
	CauseSafeguard    Cause = "safeguard" // a refusal by the provider's filter for security work
	CauseNoTools      Cause = "no_tools"
	CauseUntrusted    Cause = "untrusted" // TLS failed in a way that lasts
	CauseUnreadable   Cause = "unreadable"
	CauseCutOff       Cause = "cut_off"
	CauseConfused     Cause = "confused"
	CauseCircles      Cause = "circles"
	CauseBadState     Cause = "bad_state"
)

// Transient reports whether the same request may succeed after a wait.
func (c Cause) Transient() bool { return c == CauseRateLimit || c == CauseOutage }

var explanations = map[Cause]struct{ what, advice string }{
	CauseLimit: {"A limit was reached.", "Raise the limit to go on."},
	CauseBadKey: {"The model provider did not accept the API key.",
		"The operator should check the key that `model.api_key_env` or `api_key_credential` names (for Bedrock, the AWS credentials)."},
	CauseNoCredit: {"The account at the model provider is out of credit or over its usage limit.",
		"The operator should add credit or raise the limit there."},
	CauseUnknownModel: {"The model provider does not know the configured model.",
		"The operator should check `model.name` and `model.base_url`."},
	CauseRateLimit: {"The model provider's rate limit held through every retry.",
		"Try again later. If it keeps happening, the operator can lower `workers`."},
	CauseOutage: {"The model provider could not be reached, or failed on every retry.",
		"Try again later. If it keeps happening, the operator should check `model.base_url`, or raise `model.stall_timeout` for a slow server."},
	CauseRejected: {"The model provider rejected the request.",
		"The operator should read the job's log, and check the `model` settings."},
	CauseRefusal: {"The model declined to work on this request.",
		"Reword the request, or have the operator choose another model."},
	CauseContextFull: {"The conversation no longer fits in the model's context.",
		"Put the remaining work in a new issue, or have the operator give the model a larger context and set `model.context_tokens` to it."},
	CauseTruncated: {"The model's server dropped part of the conversation, because its context window is too small.",
		"The operator should give it a larger one (for Ollama, `OLLAMA_CONTEXT_LENGTH=64000`), and set `model.context_tokens` to that."},
	CauseSafeguard: {"The model provider's safeguard against cyber attacks declined this request.",
		"For legitimate security work, the operator can apply to Anthropic's Cyber Verification Program " +
			"(https://claude.com/form/cyber-use-case), or choose another model."},
	CauseNoTools: {"The model, as it is served, cannot call tools.",
		"The operator should turn on tool calls in its server, or choose a model that has them."},
	CauseUntrusted: {"No secure connection to the model provider could be made.",
		"The operator should check whether `model.base_url` should begin with http or https, and that this server trusts its certificate."},
	CauseUnreadable: {"The model provider's reply was not in the form of its API.",
		"The operator should read the job's log, and check `model.provider` and `model.base_url`. The server must be able to stream."},
	CauseCutOff: {"The model gave three replies in a row that could not be acted on, and the last ran into the output limit.",
		"The operator should raise `model.max_output_tokens` or the server's context, lower `model.effort`, or choose another model."},
	CauseConfused: {"The model gave three replies in a row that could not be acted on.",
		"Try again. If it keeps happening, the operator should choose a model that is better at calling tools."},
	CauseCircles: {"The model kept making the same calls and getting the same results.",
		"Tell it how to go on, in a comment that starts with `/errand`."},
	CauseBadState: {"The saved conversation is damaged, or was written by a newer version of Errand.",
		"The operator should upgrade Errand; otherwise put the remaining work in a new issue."},
}

// Error is a failure that people can be told about. Its text is fixed: it holds no key and nothing that the provider
// sent. The detail is in the session's log.
type Error struct {
	Cause Cause
	err   error
}

// Error says what happened, as a sentence.
func (e *Error) Error() string {
	if e.Cause == CauseLimit && e.err != nil {
		return "The job stopped because " + e.err.Error() + "."
	}
	return explanations[e.Cause].what
}

// Advice says what to do about it, as a sentence or two.
func (e *Error) Advice() string { return explanations[e.Cause].advice }

func (e *Error) Unwrap() error { return e.err }
