package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox"
)

// stdioRelay joins standard input and output to Errand's port, whose number is its argument.
const stdioRelay = `exec 3<>"/dev/tcp/127.0.0.1/$1"
printf 'GET ` + streamPath + ` HTTP/1.1\r\nHost: errand\r\nAuthorization: Bearer %s\r\n\r\n' "$` + keyVariable + `" >&3
cat <&3 &
cat >&3
kill $!`

// runACP gives an agent one prompt, and ends its process when that turn is over.
func runACP(ctx context.Context, l *launch) error {
	agentIn, clientOut := io.Pipe()
	clientIn, agentOut := io.Pipe()
	running, end := context.WithCancel(ctx)
	defer end()
	exited := make(chan error, 1)
	go func() {
		err := l.start(running, sandbox.Command{Env: l.acpEnv(), Stdin: agentIn, Stdout: agentOut})
		exited <- errors.Join(err, agentIn.Close(), agentOut.Close())
	}()

	client := &acpClient{launch: l, calls: map[acp.ToolCallId]*acpCall{}}
	conn := acp.NewClientSideConnection(client, clientOut, clientIn)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-conn.Done()
		_, _ = io.Copy(io.Discard, clientIn) // an agent whose output is not read could not be waited for
	}()
	err := converse(ctx, l, conn, client)
	client.flush()
	end()
	exit := <-exited
	if refused, ok := errors.AsType[*acp.RequestError](err); ok {
		if exit != nil && !errors.Is(exit, context.Canceled) {
			return exit
		}
		l.reportFailure(refused.Error())
		return l.failure(fmt.Sprintf("The ACP agent %s failed.", l.Program.Run[0]))
	}
	return err
}

// acpEnv sets the variables that the providers' own libraries read, unless the profile does.
func (l *launch) acpEnv() []string {
	values := [][2]string{{"OPENAI_BASE_URL", l.url + "/v1"}, {"OPENAI_API_KEY", l.key}}
	if l.session.Model.Provider() == model.Anthropic {
		values = [][2]string{{"ANTHROPIC_BASE_URL", l.url}, {"ANTHROPIC_API_KEY", l.key}}
	}
	var env []string
	for _, pair := range values {
		if _, own := l.Program.Env[pair[0]]; !own {
			env = append(env, pair[0]+"="+pair[1])
		}
	}
	return env
}

func converse(ctx context.Context, l *launch, conn *acp.ClientSideConnection, client *acpClient) error {
	hello, err := conn.Initialize(ctx, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: serverName, Version: "1"},
	})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return l.failure(fmt.Sprintf("The agent speaks version %d of ACP, and Errand version %d.", hello.ProtocolVersion, acp.ProtocolVersionNumber))
	}
	info := cmp.Or(hello.AgentInfo, &acp.Implementation{Name: l.Program.Run[0]})
	l.busy.Lock()
	err = l.identified(ctx, info.Name, info.Version)
	l.busy.Unlock()
	if err != nil {
		return err
	}
	id, err := openSession(ctx, l, conn, hello.AgentCapabilities)
	if err != nil {
		return err
	}
	l.sessionID.Store(new(string(id)))
	if mode := l.Program.Mode; mode != "" {
		if _, err := conn.SetSessionMode(ctx, acp.SetSessionModeRequest{SessionId: id, ModeId: acp.SessionModeId(mode)}); err != nil {
			return err
		}
	}
	client.listen()
	reply, err := conn.Prompt(ctx, acp.PromptRequest{SessionId: id, Prompt: acpPrompt(l, hello.AgentCapabilities.PromptCapabilities)})
	if err == nil && reply.StopReason == acp.StopReasonRefusal {
		return &agent.Error{Cause: agent.CauseRefusal}
	} else if err == nil {
		return l.files.settle(ctx)
	}
	return err
}

func openSession(ctx context.Context, l *launch, conn *acp.ClientSideConnection, can acp.AgentCapabilities) (acp.SessionId, error) {
	server, err := acpTools(ctx, l, can.McpCapabilities)
	if err != nil {
		return "", err
	}
	id, servers := acp.SessionId(l.state.Session), []acp.McpServer{server}
	switch {
	case !l.resumed:
		made, err := conn.NewSession(ctx, acp.NewSessionRequest{Cwd: sandbox.Root, McpServers: servers})
		return made.SessionId, err
	case can.SessionCapabilities.Resume != nil:
		_, err = conn.ResumeSession(ctx, acp.ResumeSessionRequest{SessionId: id, Cwd: sandbox.Root, McpServers: servers})
	case can.LoadSession:
		_, err = conn.LoadSession(ctx, acp.LoadSessionRequest{SessionId: id, Cwd: sandbox.Root, McpServers: servers})
	default:
		err = &Error{What: "The agent can neither load nor resume a session."}
	}
	return id, err
}

// acpTools describes Errand's MCP server. Standard input is the one transport that every agent must have.
func acpTools(ctx context.Context, l *launch, can acp.McpCapabilities) (acp.McpServer, error) {
	if can.Http {
		return acp.McpServer{Http: &acp.McpServerHttpInline{
			Type: "http", Name: serverName, Url: l.url + toolsPath, Headers: []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + l.key}},
		}}, nil
	}
	bash, err := l.Sandbox.LookPath(ctx, "bash")
	if sandbox.IsCode(err, sandbox.CodeNoProgram) {
		err = &Error{What: "The agent has no MCP over HTTP, so Errand's tools need bash.", Advice: "Add bash to the sandbox's image."}
	}
	port := l.url[strings.LastIndex(l.url, ":")+1:]
	return acp.McpServer{Stdio: &acp.McpServerStdio{
		Name: serverName, Command: bash, Args: []string{"-c", stdioRelay, serverName, port},
		Env: []acp.EnvVariable{{Name: keyVariable, Value: l.key}},
	}}, err
}

func acpPrompt(l *launch, can acp.PromptCapabilities) []acp.ContentBlock {
	blocks := []acp.ContentBlock{acp.TextBlock(l.prompt.Text)}
	for _, image := range l.prompt.Images {
		block := acp.TextBlock(imageLeftOut)
		if can.Image {
			block = acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType)
		}
		blocks = append(blocks, block)
	}
	return blocks
}
