package fault

// Code names a kind of failure. Codes are promised to users, and docs/troubleshooting.md
// explains each.
type Code string

// Unexpected is the code of an error that nobody classified.
const Unexpected Code = "unexpected"

// The command as a whole.
const (
	BadFiles       Code = "bad-files"
	BadUsage       Code = "bad-usage"
	Declined       Code = "declined"
	Interrupted    Code = "interrupted"
	NotConfirmed   Code = "not-confirmed"
	NotFound       Code = "not-found"
	TooManyChanges Code = "too-many-changes"
)

// Masters.
const (
	APICertificate     Code = "api-certificate"
	APIRefused         Code = "api-refused"
	ClonedKey          Code = "cloned-key"
	ClusterNotReady    Code = "cluster-not-ready"
	FedMaster          Code = "fed-master"
	KeyDriver          Code = "key-driver"
	MasterChanged      Code = "master-changed"
	MasterConfig       Code = "master-config"
	MasterExec         Code = "master-exec"
	MasterFailed       Code = "master-failed"
	MasterFinger       Code = "master-finger"
	MasterKeyDamaged   Code = "master-key-damaged"
	MasterKeyStale     Code = "master-key-stale"
	MasterSignature    Code = "master-signature"
	MasterKeysDiffer   Code = "master-keys-differ"
	MasterLogin        Code = "master-login"
	MasterSigning      Code = "master-signing"
	MasterStopped      Code = "master-stopped"
	MasterUnreachable  Code = "master-unreachable"
	MasterUnresolved   Code = "master-unresolved"
	MasterUnresponsive Code = "master-unresponsive"
	NoPreseed          Code = "no-preseed"
	NotAMaster         Code = "not-a-master"
	TransportMismatch  Code = "transport-mismatch"
	UnsafeID           Code = "unsafe-id"
)

// Rotating the masters' key.
const (
	CannotRotate     Code = "cannot-rotate"
	NeedsApply       Code = "needs-apply"
	RotationUnderWay Code = "rotation-under-way"
	SeveralPairs     Code = "several-pairs"
	WouldStrand      Code = "would-strand"
)

// The registry.
const (
	RegistryCertificate Code = "registry-certificate"
	RegistryConfig      Code = "registry-config"
	RegistryConflict    Code = "registry-conflict"
	RegistryDenied      Code = "registry-denied"
	RegistryFormat      Code = "registry-format"
	RegistryUnreachable Code = "registry-unreachable"
)

// Logging in and becoming root.
const (
	ConnectionLost     Code = "connection-lost"
	DiskFull           Code = "disk-full"
	GatewayRefused     Code = "gateway-refused"
	GatewayUnreachable Code = "gateway-unreachable"
	HostKeyChanged     Code = "host-key-changed"
	HostKeyRevoked     Code = "host-key-revoked"
	HostKeySetting     Code = "host-key-setting"
	HostKeyUnknown     Code = "host-key-unknown"
	KeyLocked          Code = "key-locked"
	KeyUnusable        Code = "key-unusable"
	LockFailed         Code = "lock-failed"
	LockLost           Code = "lock-lost"
	LoginRefused       Code = "login-refused"
	MissingTool        Code = "missing-tool"
	NoPrivilege        Code = "no-privilege"
	NoShell            Code = "no-shell"
	PasswordExpired    Code = "password-expired"
	SSHConfig          Code = "ssh-config"
	SSHHandshake       Code = "ssh-handshake"
	SudoForbidden      Code = "sudo-forbidden"
	SudoPasswordNeeded Code = "sudo-password-needed"
	SudoPasswordWrong  Code = "sudo-password-wrong"
	Timeout            Code = "timeout"
	TooMuchOutput      Code = "too-much-output"
	Unreachable        Code = "unreachable"
	UploadFailed       Code = "upload-failed"
)

// Hosts and packages.
const (
	BadBundle          Code = "bad-bundle"
	BadMirror          Code = "bad-mirror"
	BadPackageName     Code = "bad-package-name"
	BadPackages        Code = "bad-packages"
	BadProxy           Code = "bad-proxy"
	BadSignature       Code = "bad-signature"
	BadTmpDir          Code = "bad-tmp-dir"
	BundleUnwritable   Code = "bundle-unwritable"
	Unhealthy          Code = "unhealthy"
	HookFailed         Code = "hook-failed"
	HostFailed         Code = "host-failed"
	InstallFailed      Code = "install-failed"
	JournalDamaged     Code = "journal-damaged"
	JournalNewer       Code = "journal-newer"
	MissingDependency  Code = "missing-dependency"
	ModulesLost        Code = "modules-lost"
	PackageHeld        Code = "package-held"
	PackageLock        Code = "package-lock"
	ProxyRefused       Code = "proxy-refused"
	SourceUnreachable  Code = "source-unreachable"
	SourceUntrusted    Code = "source-untrusted"
	UnmanagedMinion    Code = "unmanaged-minion"
	UnsupportedSystem  Code = "unsupported-system"
	VersionConflict    Code = "version-conflict"
	VersionUnavailable Code = "version-unavailable"
	NoWayBack          Code = "no-way-back"
	WrongVersion       Code = "wrong-version"
)

// Keys, configuration and the minion.
const (
	BadKey          Code = "bad-key"
	ConfigConflict  Code = "config-conflict"
	EmptyMap        Code = "empty-map"
	EmptySource     Code = "empty-source"
	FIPSMismatch    Code = "fips-mismatch"
	HalfDestroyed   Code = "half-destroyed"
	HostLocked      Code = "host-locked"
	IDInUse         Code = "id-in-use"
	KeyContested    Code = "key-contested"
	KeyDamaged      Code = "key-damaged"
	KeyMismatch     Code = "key-mismatch"
	KeyNewer        Code = "key-newer"
	KeyRecorded     Code = "key-recorded"
	KeyRejected     Code = "key-rejected"
	KeyRevoked      Code = "key-revoked"
	MassDeletion    Code = "mass-deletion"
	MinionAnswers   Code = "minion-answers"
	MinionConfig    Code = "minion-config"
	MinionCrashed   Code = "minion-crashed"
	MinionDoubled   Code = "minion-doubled"
	MinionSilent    Code = "minion-silent"
	MinionStale     Code = "minion-stale"
	MinionStopped   Code = "minion-stopped"
	NoTarget        Code = "no-target"
	NotEnrolled     Code = "not-enrolled"
	NotInstalled    Code = "not-installed"
	NotOnSource     Code = "not-on-source"
	NotRegistered   Code = "not-registered"
	OnHold          Code = "on-hold"
	OtherKeyPending Code = "other-key-pending"
	PlanChanged     Code = "plan-changed"
	PortBlocked     Code = "port-blocked"
	ReinstalledHost Code = "reinstalled-host"
	Rejected        Code = "rejected"
	Requires        Code = "requires"
	Revoked         Code = "revoked"
	SameKey         Code = "same-key"
	SourceDisagrees Code = "source-disagrees"
	Unfinished      Code = "unfinished"
	VersionMismatch Code = "version-mismatch"
	WakeFailed      Code = "wake-failed"
	WrongMachine    Code = "wrong-machine"
)
