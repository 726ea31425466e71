package bootstrap

import (
	"context"
	"fmt"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
)

// Do carries out one op on a locked host. An op.Install may run beside any other.
func (h *Host) Do(ctx context.Context, do op.OnHost) error {
	switch do := do.(type) {
	case op.WriteJournal:
		return h.run(ctx, "write the journal", "write_journal", map[string]string{"journal": encodeJournal(do.Journal)})
	case op.Block:
		return h.block(ctx, do)
	case op.Unblock:
		return h.run(ctx, "unblock the minion", "lift_block; drop_staged_key", nil)
	case op.DropStagedKey:
		return h.run(ctx, "drop the staged key", "drop_staged_key", nil)
	case op.Enable:
		return h.run(ctx, "enable the service", "service_enable", nil)
	case op.Disable:
		return h.run(ctx, "disable the service", "service_disable; daemon=salt-syndic; service_disable", nil)
	case op.Start:
		return h.start(ctx, do)
	case op.StartSyndic:
		return h.startSyndic(ctx, do)
	case op.Install:
		return h.install(ctx, do.Change)
	case op.Fetch:
		return h.fetch(ctx, do.Change)
	case op.Revert:
		return install.Revert(ctx, h.shell, h.system, do.Change)
	case op.Discard:
		return install.Discard(ctx, h.shell, h.system)
	case op.CheckHealth:
		return h.checkHealth(ctx, do.Function)
	case op.Purge:
		return install.Purge(ctx, h.shell, h.system, do.Repository)
	case op.Arm:
		return h.arm(ctx, do)
	case op.DropForward:
		return h.run(ctx, "give up the change", `rm -f "$recovery_dir/forward"`, nil)
	case op.KeepTidy:
		return h.keepTidy(ctx, do)
	case op.Disarm:
		return h.run(ctx, "remove the recovery", taskHelpers+`rm -f "$recovery_dir/steps"; end_task recovery`, nil)
	case op.AwaitConnection:
		return h.awaitConnection(ctx, do)
	case op.Mark:
		const mark = `rm -f "$file"; [ -z "$mark" ] || printf %s "$mark" >"$file"`
		return h.run(ctx, "mark the host", mark, map[string]string{"file": do.File, "mark": do.Text})
	case op.StoreKey:
		return h.storeKey(ctx, do)
	case op.SwapKey:
		return h.run(ctx, "swap the new key in", script("key")+"swap_key", map[string]string{"public": keyFile(do.Public)})
	case op.MendPublicKey:
		const mend = `put "$pki_dir/minion.pub" 644 "$public"; hand_over`
		return h.run(ctx, "rebuild minion.pub", mend, map[string]string{"public": keyFile(do.Key)})
	case op.Configure:
		return h.configure(ctx, do.Setup)
	case op.StageTrust:
		return h.stageTrust(ctx, do)
	case op.UnstageTrust:
		return h.run(ctx, "stop waiting for the masters' new key", taskHelpers+"end_task trust", nil)
	case op.TrustKey:
		return h.run(ctx, "trust the masters' new key", `put "$pki_dir/minion_master.pub" 644 "$key"; hand_over`,
			map[string]string{"key": keyFile(do.Key)})
	case op.ReplaceFinger:
		_, err := h.change(ctx, posixsh.Command{
			Name: "replace master_finger", Script: script("finger"), Vars: map[string]string{"from": do.From, "to": do.To}, Args: do.Files,
		})
		return err
	case op.Clean:
		return h.run(ctx, "remove keys and configuration", script("clean"), nil)
	case op.Retire:
		vars := map[string]string{"journal": "", "shutdown": flag(do.Shutdown)}
		if do.Journal != nil {
			vars["journal"] = encodeJournal(*do.Journal)
		}
		return h.run(ctx, "retire the host", taskHelpers+script("retire"), vars)
	case op.Upload:
		return h.upload(ctx, do.File.Local, do.File.Remote, do.TmpDir)
	case op.RunCommand:
		return h.hook(ctx, posixsh.Command{Name: do.Name, Script: `eval "$line"`, Vars: map[string]string{"line": string(do.Line)}})
	case op.RunSalt:
		return h.runSalt(ctx, do)
	case op.RunScript:
		return h.runScript(ctx, do)
	}
	return fmt.Errorf("%T is not an op for a host", do)
}
