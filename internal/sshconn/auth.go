package sshconn

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/sshconn/identity"
	"saltstrap/internal/text"
)

// authenticator steers one login. Configured credentials go first and alone,
// and a password is sent at most once.
type authenticator struct {
	user, password string
	keys           *identity.Selection
	mask           text.Masker

	sentPassword         atomic.Bool
	usedKeys, usedDialog bool
	offeredKeys          int
	allowed              []string
	said                 text.Tail
	// verdict is a cause that the dialog with the server has made plain.
	verdict error
}

var errNothingLeft = errors.New("no way to log in is left")

func (a *authenticator) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	a.allowed = state.AllowedMethods
	allows := func(method string) bool { return slices.Contains(a.allowed, method) }
	takesPassword := a.password != "" && (allows("password") || allows("keyboard-interactive"))
	if a.verdict != nil || a.keys.NeedsUnlocking() {
		return nil, errNothingLeft
	}
	if allows("publickey") && !a.usedKeys && (a.keys.Configured() || !takesPassword) {
		a.usedKeys = true
		if signers := a.keys.Signers(); len(signers) > 0 {
			a.offeredKeys = len(signers)
			return ssh.PublicKeys(signers...), nil
		}
	}
	passwordSpent := a.sentPassword.Load()
	if allows("password") && takesPassword && !passwordSpent {
		a.sentPassword.Store(true)
		return ssh.Password(a.password), nil
	}
	// After a partial success, some servers want a round with no questions.
	if allows("keyboard-interactive") && !a.usedDialog && (takesPassword && !passwordSpent || len(state.PartialSuccessMethods) > 0) {
		a.usedDialog = true
		return ssh.KeyboardInteractive(a.answer), nil
	}
	return nil, errNothingLeft
}

var (
	asksPassword    = regexp.MustCompile(`(?i)passw|mot de passe|contraseña|senha|пароль|密码|パスワード`)
	asksOneTimeCode = regexp.MustCompile(`(?i)one-time|\botp\b`)
)

func (a *authenticator) answer(_, instruction string, questions []string, _ []bool) ([]string, error) {
	_ = a.banner(instruction)
	asked := strings.Join(questions, " ")
	switch {
	case len(questions) == 0:
		return nil, nil
	case saysExpired.MatchString(instruction + asked):
		a.verdict = AccountFault(a.user, instruction+asked)
	case len(questions) > 1 || !asksPassword.MatchString(asked) || asksOneTimeCode.MatchString(asked):
		a.verdict = fault.New(fault.LoginRefused, "the server asks %s a question that saltstrap cannot answer%s",
			a.user, text.LastWords(a.mask(asked))).
			WithHint("use an account that logs in by key (key_filename) or password alone")
	case a.password != "" && !a.sentPassword.Swap(true):
		return []string{a.password}, nil
	default:
		a.verdict = a.refused()
	}
	return nil, a.verdict
}

func (a *authenticator) banner(message string) error {
	_, err := a.said.Write([]byte(message + "\n"))
	return err
}

// explain classifies what concerns the login and leaves other errors as they are.
// The SSH library has no types for these.
func (a *authenticator) explain(err error) error {
	switch message := err.Error(); {
	case a.verdict != nil:
		return a.verdict
	case saysBooting.MatchString(a.said.String()):
		return AccountFault(a.user, a.said.String())
	case strings.Contains(message, "Too many authentication failures") && !a.sentPassword.Load() && a.offeredKeys > 1:
		return fault.New(fault.LoginRefused, "the server hung up on %s before all %d keys had been tried (MaxAuthTries)", a.user, a.offeredKeys).
			WithHint("name the right key with key_filename, or with IdentityFile in ~/.ssh/config")
	case errors.Is(err, errNothingLeft), strings.Contains(message, "Too many authentication failures"):
		return a.refused()
	}
	return err
}

func (a *authenticator) refused() error {
	var tried []string
	if a.offeredKeys > 0 {
		tried = append(tried, a.keys.Describe())
	}
	hint := "set key_filename or password (for hosts, --ask-pass will do), or add the key to your agent; check ssh_username too"
	if a.sentPassword.Load() {
		tried = append(tried, "the password")
		hint = "check ssh_username and password (for hosts, --ask-pass will do)"
		if a.user == "root" {
			hint += "; most servers let root in by key only (key_filename)"
		}
	} else if a.password != "" {
		hint = "the server asked for no password; set key_filename, or add the key to your agent"
	}
	return fault.New(fault.LoginRefused, "login as %s refused: tried %s; the server takes %s", a.user,
		cmp.Or(strings.Join(tried, " and "), "nothing, having no usable key or password"),
		text.Printable(strings.Join(a.allowed, ", "))).WithHint("%s", hint)
}
