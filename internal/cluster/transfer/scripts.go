package transfer

import _ "embed" // for the scripts

// A receiving host runs takeScript, then one that defines consume, and then one that feeds it.
var (
	//go:embed scripts/take.sh
	takeScript string
	//go:embed scripts/programs.sh
	programsScript string
	//go:embed scripts/images.sh
	imagesScript string
	//go:embed scripts/from-ssh.sh
	fromSSHScript string
	//go:embed scripts/from-peer.sh
	fromPeerScript string
	//go:embed scripts/accept.sh
	acceptScript string
	//go:embed scripts/to-peer.sh
	toPeerScript string
)

// The exit statuses that the scripts are told to use.
const (
	noGzipStatus  = 46
	notSentStatus = 47
)
