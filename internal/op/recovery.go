package op

import "saltstrap/internal/pki"

// Arm leaves a recovery on the host, in place of any earlier one. The host carries it out if the run
// loses the host's lock before a Disarm: it tries Forward, and if that is empty or fails, Back.
type Arm struct {
	onHost
	Forward, Back Path
	// NewKey is set while keys are being swapped. A host on which the swap to it has not begun takes Unswapped in place of Back.
	NewKey    pki.PublicKey
	Unswapped Path
}

// Path is one way in which a host can go on alone.
type Path struct {
	Ops []OnHost
	// Tidy follows Ops that have worked, once a reboot can no longer repeat them. A reboot may repeat Tidy.
	Tidy []OnHost
	// Note is what a later status says if the Ops have worked.
	Note string
}

// DropForward leaves only Back of the armed recovery, since the run has seen the change fail.
type DropForward struct{ onHost }

// KeepTidy leaves only the Tidy of one path of the armed recovery, since the run has made the minion safe. It needs no disk space.
type KeepTidy struct {
	onHost
	OfForward bool
}

// Disarm removes the recovery from the host.
type Disarm struct{ onHost }

// AwaitConnection stands in for a ping where there is no run. It waits until the minion
// stays up, and holds this many connections to these ports.
type AwaitConnection struct {
	onHost
	Connections  int
	PublishPorts []int
}
