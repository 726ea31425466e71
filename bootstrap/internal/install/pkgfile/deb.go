package pkgfile

import (
	"io"

	"pault.ag/go/debian/deb"
	"pault.ag/go/debian/dependency"

	"saltstrap/internal/model"
)

func readDeb(file *io.SectionReader) (model.PackageFile, error) {
	archive, err := deb.Load(file, "")
	if err != nil {
		return model.PackageFile{}, err
	}
	defer func() { _ = archive.Close() }()
	for _, member := range archive.ArContent {
		if _, err := member.Data.ReadAt(make([]byte, 1), member.Size-1); err != nil && member.Size > 0 {
			return model.PackageFile{}, errCutShort
		}
	}

	fields := archive.Control.Values
	pkg := model.PackageFile{
		Name: fields["Package"], Version: fields["Version"], Arch: fields["Architecture"],
		Unpacked: int64(archive.Control.InstalledSize) << 10,
	}
	preDepends, err := dependency.Parse(fields["Pre-Depends"])
	if err != nil {
		return model.PackageFile{}, err
	}
	for _, relation := range append(preDepends.Relations, archive.Control.Depends.Relations...) {
		pkg.Needs = append(pkg.Needs, names(relation))
	}
	provides, err := dependency.Parse(fields["Provides"])
	if err != nil {
		return model.PackageFile{}, err
	}
	for _, relation := range provides.Relations {
		pkg.Provides = append(pkg.Provides, names(relation)...)
	}
	return pkg, nil
}

// names reduces "a (>= 1) | b:any" to a and b.
func names(relation dependency.Relation) []string {
	var all []string
	for _, alternative := range relation.Possibilities {
		all = append(all, alternative.Name)
	}
	return all
}
