package doctor

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/proc"
)

const testedClaude = "2.1.358"

func checkClaude(ctx context.Context) Check {
	number, err := version(ctx, claude.Program)
	if errors.Is(err, exec.ErrNotFound) {
		return failf(claude.InstallCommand, "Claude Code is not installed")
	} else if err != nil {
		return failf(claude.InstallCommand, "Claude Code does not run: %v", err)
	}
	switch login, err := claude.LoginWithout(ctx); {
	case err != nil:
		return failf("claude update", "Claude Code %s: %v", number, err)
	case !login.LoggedIn:
		return failf("claude auth login", "Claude Code %s is not signed in", number)
	case older(number, testedClaude):
		return warnf("claude update", "Claude Code %s is older than %s, which Tares is tested with", number, testedClaude)
	default:
		return okf("Claude Code %s, signed in (%s)", number, strings.ReplaceAll(login.Method, "_", " "))
	}
}

// checkSandbox runs a command as a builder would, and sees it kept from writing outside its folder.
func (e *exam) checkSandbox(ctx context.Context) Check {
	const without = "tares factory crew up --sandbox=false"
	if !e.Sandbox {
		return warnf("tares factory crew up --sandbox", "the sandbox is off, so builders can do all that you can")
	}
	if _, err := exec.LookPath(claude.Program); err != nil {
		return failf(claude.InstallCommand, "the sandbox is part of Claude Code, which is not installed")
	}
	if missing := missingSandboxPackages(); missing != "" {
		return failf(proc.InstallCommand(missing, missing), "Claude Code's sandbox needs these packages: %s", missing)
	}
	scratch, err := scratchFolder()
	if err != nil {
		return failf(otherHome, "there is no folder to try the sandbox in: %v", err)
	}
	defer os.RemoveAll(scratch)
	shell := claude.Shell{Dir: filepath.Join(scratch, "workspace"), Settings: claude.Settings{Sandbox: claude.NewSandbox()}}
	if err = os.Mkdir(shell.Dir, 0o700); err == nil {
		_, err = shell.Run(ctx, "touch ../outside 2>/dev/null; touch inside")
	}
	switch {
	case err != nil && restrictsNamespaces():
		return failf(allowNamespaces, "AppArmor keeps the sandbox from starting: %v", err)
	case err != nil:
		return failf(without, "no command runs in Claude Code's sandbox: %v", err)
	case !exists(filepath.Join(shell.Dir, "inside")):
		return failf(without, "Claude Code's sandbox says that it ran a command, which had no effect")
	case exists(filepath.Join(scratch, "outside")):
		return failf("claude /sandbox", "your Claude Code settings let a sandboxed command write to %s", config.Home())
	}
	return okf("commands run, and cannot write outside their workspace")
}

func missingSandboxPackages() string {
	if runtime.GOOS != "linux" {
		return "" // macOS has its own
	}
	var missing []string
	for _, need := range []struct{ program, pkg string }{{"bwrap", "bubblewrap"}, {"socat", "socat"}} {
		if _, err := exec.LookPath(need.program); err != nil {
			missing = append(missing, need.pkg)
		}
	}
	return strings.Join(missing, " ")
}

// namespaceRestriction is on by default since Ubuntu 24.04, and stops bubblewrap.
const namespaceRestriction = "kernel.apparmor_restrict_unprivileged_userns"

const allowNamespaces = "sudo sysctl -w " + namespaceRestriction + "=0"

func restrictsNamespaces() bool {
	setting, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(namespaceRestriction, ".", "/"))
	return strings.TrimSpace(string(setting)) == "1"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
