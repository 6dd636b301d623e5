package supervisor

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"tares/challenger"
	"tares/crew/board"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/claude"
	"tares/internal/config"
	"tares/templates"
)

// post is what a role needs for one process: where it works, what it is told and what it may do.
type post struct {
	options    claude.Options
	tools      []server.ServerTool
	assignment challenger.Assignment
	opening    func(*board.Board) string // the message that sets it to work
	afterTool  func()
	release    func()
}

// Claude Code's own tools, by what a role may do.
var (
	reading    = []string{"Read", "Glob", "Grep", "LSP"}
	commanding = append([]string{"Bash"}, reading...)
	editing    = append([]string{"Edit", "Write", "NotebookEdit", "Agent", "Skill", "WebFetch"}, commanding...)
)

// post readies a station. A guest, who is not the supervisor, borrows scratch workspaces under that name.
func (s *shift) post(ctx context.Context, task board.Task, guest string) (*post, error) {
	p := &post{afterTool: func() {}, release: func() {}}
	furnish := s.judgePost
	switch task.Role {
	case board.Orchestrator:
		furnish = s.orchestratorPost
	case board.Builder:
		furnish = s.builderPost
	case board.Releaser:
		furnish = s.releaserPost
	}
	err := furnish(ctx, task, guest, p)
	if err == nil && s.Settings.Challenger {
		err = challenger.Assign(ctx, task.Key, p.assignment)
	}
	if err != nil {
		p.release()
		return nil, err
	}
	o, model := &p.options, s.Settings.Model(task.Role)
	o.SessionID, o.Model, o.Effort, o.Plugins = task.Key, model.Model, model.Effort, []string{s.Path("plugin")}
	if _, err := os.Stat(s.LanguageServers()); err == nil {
		o.Plugins = append(o.Plugins, s.LanguageServers())
	}
	o.Env = slices.Concat(o.Env, config.Station{Name: task.Name(), Crew: s.ID, Repo: p.assignment.Repo}.Environ())
	o.Unset = workspace.Withheld
	if s.Settings.Account == settings.AccountSubscription {
		o.Unset = append([]string{claude.APIKeyVariable}, o.Unset...)
	}
	return p, nil
}

// workIn puts a post in a workspace, under its confinement.
func (p *post) workIn(w *workspace.Workspace, builtins []string) {
	p.options.Dir, p.options.Builtins, p.options.Settings, p.options.Env = w.Dir, builtins, w.Settings(), w.Environ()
}

func (s *shift) writePlugin() error {
	hook, hookErr := config.Binary(config.Hook)
	cli, cliErr := config.Binary(config.CLI)
	if err := errors.Join(hookErr, cliErr); err != nil {
		return err
	}
	return templates.WritePlugin(s.Path("plugin"), hook, cli)
}

// tool makes a station's tool from a function, whose input type gives the schema.
func tool[Input any](name, description string, run func(context.Context, Input) (string, error)) server.ServerTool {
	return server.ServerTool{
		Tool: mcp.NewTool(name, mcp.WithDescription(description), mcp.WithInputSchema[Input]()),
		Handler: mcp.NewTypedToolHandler(func(ctx context.Context, _ mcp.CallToolRequest, input Input) (*mcp.CallToolResult, error) {
			reply, err := run(ctx, input)
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil //nolint:nilerr // the model is the one to act on it
			}
			return mcp.NewToolResultText(reply), nil
		}),
	}
}

// boardTool is a tool that only changes the board.
func boardTool[Input any](s *shift, name, description, reply string, change func(*board.Board, Input) error) server.ServerTool {
	return tool(name, description, func(_ context.Context, input Input) (string, error) {
		return reply, s.update(func(b *board.Board) error { return change(b, input) })
	})
}
