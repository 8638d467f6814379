<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>$identifier</id>
  <name>histofit</name>
  <summary>$summary</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>$description</p>
  </description>
  <launchable type="desktop-id">histofit.desktop</launchable>
  <provides>
    <binary>histofit</binary>
    $media_types
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="$version" date="$day"/>
  </releases>
</component>
