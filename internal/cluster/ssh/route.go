package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// route is a Target with the SSH config applied.
type route struct {
	user, host   string
	port         int
	via          *route
	proxyCommand string

	keyFiles       []string
	identitiesOnly bool
	agentSocket    string

	hostKeyAlias    string
	knownHostsFiles []string // new keys go into the first
}

func (r *route) address() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

func (r *route) String() string {
	name := r.user + "@" + strings.TrimSuffix(r.address(), ":22")
	if r.via != nil {
		return name + " through " + r.via.String()
	}
	return name
}

// Addresses and users end up in the user's ProxyCommand, which a shell runs, and in known_hosts.
var (
	validAddress = regexp.MustCompile(`^[\w:][\w.:%-]*$`)
	validUser    = regexp.MustCompile(`^(\w[\w.@\\-]*)?$`)
)

const maxHops = 8

func resolve(ctx context.Context, options Options, target Target, hops int) (*route, error) {
	switch {
	case hops > maxHops:
		return nil, errors.New("the bastions form a loop; check ProxyJump in the SSH config")
	case !validAddress.MatchString(target.Address):
		return nil, fmt.Errorf("%q is not a host name or an IP address", target.Address)
	case !validUser.MatchString(target.User):
		return nil, fmt.Errorf("%q is not a user name", target.User)
	}
	config, err := readConfig(ctx, options.Home, target)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(cmp.Or(config.value("port"), "22"))
	if err != nil {
		return nil, fmt.Errorf("SSH config: Port %q is not a number", config.value("port"))
	}
	r := &route{
		user:           cmp.Or(target.User, config.value("user"), "root"),
		host:           strings.ReplaceAll(cmp.Or(config.value("hostname"), "%h"), "%h", target.Address),
		port:           cmp.Or(target.Port, port),
		identitiesOnly: config.value("identitiesonly") == "yes",
		hostKeyAlias:   config.value("hostkeyalias"),
	}
	expand := r.expander(options.Home, target.Address)
	for _, file := range config["identityfile"] {
		r.keyFiles = append(r.keyFiles, expand(file))
	}
	r.agentSocket = agentSocket(options.AgentSocket, expand(config.value("identityagent")))
	r.knownHostsFiles = knownHostsFiles(options, config, expand)

	bastion := target.Bastion
	if bastion == nil {
		r.proxyCommand = expand(config.value("proxycommand"))
		if bastion, err = parseJumps(config.value("proxyjump")); err != nil {
			return nil, err
		}
	}
	if bastion != nil {
		r.via, err = resolve(ctx, options, *bastion, hops+1)
	}
	return r, err
}

// expander returns a function that fills in a leading ~ and the tokens of ssh_config(5).
func (r *route) expander(home, alias string) func(string) string {
	var local string
	if u, err := user.Current(); err == nil {
		local = u.Username
	}
	tokens := strings.NewReplacer("%%", "%", "%d", home, "%h", r.host, "%n", alias,
		"%p", strconv.Itoa(r.port), "%r", r.user, "%u", local)
	return func(text string) string {
		if rest, ok := strings.CutPrefix(text, "~/"); ok {
			return home + "/" + tokens.Replace(rest)
		}
		return tokens.Replace(text)
	}
}

func agentSocket(standard, configured string) string {
	switch configured {
	case "", "SSH_AUTH_SOCK":
		return standard
	case "none":
		return ""
	default:
		return os.ExpandEnv(configured)
	}
}

func knownHostsFiles(options Options, config hostConfig, expand func(string) string) []string {
	if options.KnownHostsFile != "" {
		return []string{options.KnownHostsFile}
	}
	if options.KnownHosts != nil || options.Home == "" {
		return nil
	}
	var files []string
	for file := range strings.FieldsSeq(config.value("userknownhostsfile")) {
		// A config that turns checking off is not followed.
		if file != os.DevNull && file != "none" {
			files = append(files, expand(file))
		}
	}
	if len(files) == 0 {
		files = append(files, filepath.Join(options.Home, ".ssh", "known_hosts"))
	}
	return append(files, "/etc/ssh/ssh_known_hosts")
}

// parseJumps turns a ProxyJump list into its last hop, with the earlier ones as its bastions.
func parseJumps(jumps string) (*Target, error) {
	var last *Target
	for hop := range strings.FieldsFuncSeq(jumps, func(r rune) bool { return r == ',' }) {
		u, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(hop), "ssh://"))
		if err != nil {
			// ssh -G puts brackets round IPv4 addresses too, which a URL may not have.
			u, err = url.Parse("ssh://" + strings.NewReplacer("[", "", "]", "").Replace(hop))
		}
		if err != nil {
			return nil, fmt.Errorf("SSH config: ProxyJump %q is not [user@]host[:port]", hop)
		}
		port, _ := strconv.Atoi(u.Port())
		last = &Target{Address: u.Hostname(), Port: port, User: u.User.Username(), Bastion: last}
	}
	return last, nil
}
