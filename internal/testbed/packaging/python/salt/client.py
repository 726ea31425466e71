import salt.utils.event


class LocalClient:
    def __init__(self, mopts):
        self.opts = mopts
        self.event = salt.utils.event.Bus(mopts, listen=False)

    def pub(self, tgt, fun, tgt_type, jid, timeout, arg=()):
        assert tgt_type == "list", "the stand-in only takes lists"
        matched, _ = salt.utils.event.ask(self.opts, {"Job": {"JID": jid, "Targets": tgt, "Function": fun}})
        return {"jid": jid, "minions": matched or []}
