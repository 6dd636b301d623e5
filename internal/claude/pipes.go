package claude

import (
	"bytes"
	"io"
	"os/exec"
)

// startPiped starts cmd for a conversation. Read stderr only after waiting for cmd.
func startPiped(cmd *exec.Cmd) (stdin io.WriteCloser, stdout io.Reader, stderr *bytes.Buffer, err error) {
	stderr = &bytes.Buffer{}
	cmd.Stderr = stderr
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, nil, nil, err
	}
	if stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, nil, err
	}
	return stdin, stdout, stderr, cmd.Start()
}
