package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"tares/internal/config"
	"tares/internal/git"
	"tares/internal/proc"
)

const (
	publicHost  = "github.com"
	apiVariable = "GITHUB_API_URL"
)

// A location says where a repository's API is.
type location struct {
	api         string // the API's base URL
	host        string // the site that it belongs to, as gh names it
	owner, repo string
	overridden  bool // by GITHUB_API_URL
}

func locate(ctx context.Context, repo git.Repo, remote string) (location, error) {
	written, err := repo.Config(ctx, "remote."+remote+".url")
	if err != nil {
		return location{}, err
	}
	if written == "" {
		return location{}, fmt.Errorf("there is no remote named %s; add it with `git remote add %[1]s URL`", remote)
	}
	rewritten, err := repo.Output(ctx, "remote", "get-url", "--", remote)
	if err != nil {
		return location{}, err
	}
	// url.<x>.insteadOf may expand a short name into the address, or send a real address to a mirror.
	resolve := func(alias string) string { return sshHost(ctx, alias) }
	where, ok := parseRemote(written, resolve)
	if !ok || where.host != publicHost && rewritten != written {
		if other, valid := parseRemote(rewritten, resolve); valid && (other.host != "" || !ok) {
			where, ok = other, true
		}
	}
	override := strings.TrimSpace(os.Getenv(apiVariable))
	if !ok || where.host == "" && override == "" {
		// The address itself may hold a password.
		return location{}, fmt.Errorf("the remote %s is not a GitHub repository; see `git remote -v`", remote)
	}
	if override != "" {
		return where.at(override)
	}
	return where, nil
}

var namePattern = regexp.MustCompile(`^\.?[\w-][\w.-]*$`)

// parseRemote reads any of git's forms of address. For a folder, the host is empty.
func parseRemote(address string, resolveSSH func(alias string) string) (where location, ok bool) {
	endpoint, err := transport.NewEndpoint(strings.TrimSpace(address))
	if err != nil {
		return where, false
	}
	names := strings.Split(strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git"), "/")
	if endpoint.Protocol == "file" {
		names = names[max(0, len(names)-2):]
	}
	if len(names) != 2 || !namePattern.MatchString(names[0]) || !namePattern.MatchString(names[1]) {
		return where, false
	}
	where.owner, where.repo = names[0], names[1]
	if endpoint.Protocol == "file" {
		return where, true
	}
	host := strings.ToLower(endpoint.Host)
	if endpoint.Protocol == "ssh" && host != publicHost {
		host = resolveSSH(host)
	}
	switch {
	case host == publicHost || host == "www."+publicHost || host == "ssh."+publicHost:
		where.host, where.api = publicHost, "https://api."+publicHost+"/"
	case strings.HasSuffix(host, ".ghe.com"): // Enterprise Cloud with data residency
		where.host, where.api = host, "https://api."+host+"/"
	default:
		if endpoint.Protocol == "https" && endpoint.Port != 0 && endpoint.Port != 443 {
			host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(endpoint.Port))
		}
		where.host, where.api = host, "https://"+host+"/api/v3/"
	}
	return where, host != ""
}

// sshHost resolves a name from ~/.ssh/config, as people with two accounts use. It connects to nothing.
func sshHost(ctx context.Context, alias string) string {
	out, _ := proc.Cmd{Name: "ssh", Args: []string{"-G", "--", alias}}.Run(ctx) // without ssh there are no aliases
	for line := range strings.Lines(string(out.Stdout)) {
		if host, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname "); ok {
			return host
		}
	}
	return alias
}

// at moves l to another API. The host goes with it, so that the remote's token stays behind.
func (l location) at(api string) (location, error) {
	parsed, err := url.Parse(api)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && (parsed.Scheme != "http" || !config.IsLoopback(parsed.Hostname())) {
		return location{}, errors.New(apiVariable + " must be an https address, such as https://github.example.com/api/v3")
	}
	l.api, l.host, l.overridden = strings.TrimRight(api, "/")+"/", strings.ToLower(parsed.Host), true
	if l.host == "api."+publicHost || strings.HasSuffix(l.host, ".ghe.com") {
		l.host = strings.TrimPrefix(l.host, "api.")
	}
	return l, nil
}

// TokenVariables name what stations must never see.
var TokenVariables = []string{"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}

// token finds a token that is meant for l. A variable does not say which host
// its token is for, and a remote can name any, so variables count only for
// github.com and for a host that the environment names too.
func (l location) token(ctx context.Context) (string, error) {
	variable := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	token := ""
	if l.host == publicHost || l.overridden {
		token = cmp.Or(variable("GITHUB_TOKEN"), variable("GH_TOKEN"))
	}
	if l.host != publicHost && strings.EqualFold(variable("GH_HOST"), l.host) {
		token = cmp.Or(variable("GH_ENTERPRISE_TOKEN"), variable("GITHUB_ENTERPRISE_TOKEN"), token)
	}
	if token != "" {
		return token, nil
	}
	// Left to see the variables, gh would offer them for any host.
	out, err := proc.Cmd{Name: "gh", Args: []string{"auth", "token", "--hostname", l.host}, Unset: TokenVariables}.Run(ctx)
	if token = strings.TrimSpace(string(out.Stdout)); err == nil && token != "" {
		return token, nil
	}
	variables := "GITHUB_TOKEN"
	if l.host != publicHost && !l.overridden {
		variables += " together with " + apiVariable + "=" + strings.TrimSuffix(l.api, "/")
	}
	return "", fmt.Errorf("%w: there is no token for %s; run `gh auth login --hostname %[2]s`, or set %s", ErrDenied, l.host, variables)
}
