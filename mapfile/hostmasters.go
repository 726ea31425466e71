package mapfile

import (
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/option"
)

func goneMasters(s option.Reader) []string {
	own := s.In(s.Lookup("saltstrap"))
	gone := own.Texts("gone_masters")
	for _, master := range gone {
		if _, _, err := address.Master(master); err != nil {
			own.Refuse("gone_masters", err.Error(), "write each as it stood in minion.master")
		}
	}
	return gone
}

func eventsOnOneMaster(s option.Reader) bool {
	own := s.In(s.Lookup("saltstrap"))
	word := own.Word("cloud_events")
	if word != "" && word != "all" && word != "one" {
		own.Refuse("cloud_events", "must be all or one", "")
	}
	return word == "one"
}
