// Package initsh holds the shell functions that find, stop and start one of Salt's daemons.
package initsh

import _ "embed"

// Functions defines them for the script that follows it. They act on $daemon, which starts as salt-minion.
//
//go:embed service.sh
var Functions string

// Tasks defines start_task and end_task. They need Functions, posixsh.SessionFunctions, $state_dir and a function put.
//
//go:embed task.sh
var Tasks string
