package provision

import "time"

// Goal is what a run sets out to do.
type Goal string

// The goals. Status only looks.
const (
	Apply   Goal = "apply"
	Rekey   Goal = "rekey"
	Destroy Goal = "destroy"
	Status  Goal = "status"
)

// Options are the operator's choices for one run. The zero value is usable.
type Options struct {
	// Parallel bounds the hosts worked on at once. Zero means pool_size or the default.
	Parallel int
	// Packages is a local directory of Salt packages to install from.
	Packages string

	// Masters are those that Call uses when it is given no hosts. Empty means this machine.
	Masters []string

	// Names are the operator's words for the hosts. Rekey and Destroy fail a host on hold that is among them by its own name.
	Names []string

	// Repair lets Apply replace an accepted key with the one that the host holds.
	Repair bool
	// TakeOver lets Apply comment out the lines of other files on a host that would override or extend a setting.
	TakeOver bool
	// Force lets Rekey take over another minion's machine or a rejected id, and
	// Destroy delete a key that it would otherwise leave as rejected.
	Force bool
	// OlderThan limits Rekey to keys of at least this age.
	OlderThan time.Duration
	// Purge makes Destroy remove the packages and the repository that we added.
	Purge bool
	// MastersOnly makes Status log in to no host.
	MastersOnly bool
	// AllowDownMasters lets a run go on without the masters that it cannot reach.
	AllowDownMasters bool
	// AllowNewer lets a minion get a newer Salt than its masters have.
	AllowNewer bool

	// ForReview reads the masters' histories, to find the hosts that were destroyed and have no journal to say so.
	ForReview bool
	// Save readies Run.SavedPlan. Saved is such a plan, beyond which the run does nothing.
	Save  bool
	Saved *SavedPlan

	// Waves holds the number of hosts in each wave; the last one repeats. With none, all hosts go at once.
	Waves []int
	// Pause is the time between one wave and the next.
	Pause time.Duration
	// MaxFailures is how many hosts may fail before no more are started. With nil, Run.budget decides.
	MaxFailures *int

	// HostKeyPolicy is "strict", "accept-new" (also when empty) or "off".
	HostKeyPolicy string
	// ReplaceHostKey holds the ids of hosts whose recorded SSH key may be replaced.
	ReplaceHostKey []string
	// Wait keeps trying hosts that do not answer SSH yet.
	Wait time.Duration
	// PingTimeout is how long a minion gets to answer. Zero means a minute after its random_startup_delay.
	PingTimeout time.Duration
	// JobWait is how long running jobs get before a minion is stopped. Zero means a minute.
	JobWait time.Duration
	// Password and SudoPassword serve hosts whose files give none.
	Password, SudoPassword string
	// AskPassphrase is called at most once for each encrypted key file. It may be nil.
	AskPassphrase func(keyFile string) (string, error)

	// Progress and Log may be nil, and are called from many goroutines.
	Progress func(Event)
	// Log gets each line of remote output, without secrets or control characters.
	Log func(machine, line string)
}

// Event says what a host is doing now.
type Event struct {
	ID string
	// Doing is a few words such as "installing salt-minion 3008.6". It is empty when
	// the host's part of Plan or Execute is over; Result then says how it went.
	Doing  string
	Result Result
}
