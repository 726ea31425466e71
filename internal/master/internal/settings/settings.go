// Package settings reads a master's configuration, however that was fetched.
package settings

import (
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltversion"
)

// Facts reads what a master's settings tell, and refuses one whose keys we cannot change.
func Facts(config saltconf.Config, version string) (model.MasterFacts, error) {
	facts := model.MasterFacts{
		Version:            version,
		Cluster:            config.String("cluster_id", ""),
		PublishPort:        config.Int("publish_port", 4505),
		Transport:          config.String("transport", "zeromq"),
		HashType:           strings.ToLower(config.String("hash_type", "sha256")),
		SigningAlgorithm:   config.String("publish_signing_algorithm", "PKCS1v15-SHA1"),
		FIPS:               config.Bool("fips_mode"),
		MinimumAuthVersion: config.Int("minimum_auth_version", defaultAuthVersion(version)),
		AESRotationOff:     config.Settings["rotate_aes_key"] == false,
	}
	if config.Settings["transport_opts"] != nil {
		facts.Transport = "" // It serves several.
	}
	if driver := config.String("keys.cache_driver", "localfs_key"); driver != "localfs_key" {
		return facts, fault.New(fault.KeyDriver, "it keeps keys with keys.cache_driver: %s, which is not supported", driver).
			WithHint("use localfs_key, the default: with any other, Salt 3008.6 signs a minion in and then refuses its requests")
	}
	if config.Bool("cluster_isolated_filesystem") {
		const cause = "it sets cluster_isolated_filesystem, so its peers would not see the keys that saltstrap writes"
		return facts, fault.New(fault.KeyDriver, cause).
			WithHint("only clusters that share cluster_pki_dir are supported")
	}
	return facts, nil
}

// defaultAuthVersion is 3 from the releases that brought minimum_auth_version.
func defaultAuthVersion(version string) int {
	first := "3007.9"
	if saltversion.Major(version) == "3006" {
		first = "3006.17"
	}
	if version == "" || saltversion.Compare(version, first) < 0 {
		return 0
	}
	return 3
}
