package remote

// The codes of this package's faults. Package hostkey adds host-key-changed,
// host-key-unknown, host-key-revoked and host-key-setting.
const (
	codeUnreachable        = "unreachable"
	codeGatewayUnreachable = "gateway-unreachable"
	codeGatewayRefused     = "gateway-refused"
	codeHandshake          = "ssh-handshake"
	codeLoginRefused       = "login-refused"
	codePasswordExpired    = "password-expired"
	codeSudoPasswordNeeded = "sudo-password-needed"
	codeSudoPasswordWrong  = "sudo-password-wrong"
	codeSudoForbidden      = "sudo-forbidden"
	codeNoPrivilege        = "no-privilege"
	codeNoShell            = "no-shell"
	codeMissingTool        = "missing-tool"
	codeConnectionLost     = "connection-lost"
	codeTimeout            = "timeout"
	codeDiskFull           = "disk-full"
	codeUploadFailed       = "upload-failed"
	codeLockFailed         = "lock-failed"
	codeTooMuchOutput      = "too-much-output"
)
