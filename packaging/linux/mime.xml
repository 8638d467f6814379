<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="$project_type">
    <comment>histofit project</comment>
    <sub-class-of type="application/json"/>
    <icon name="histofit"/>
    <glob pattern="*.$project_extension"/>
  </mime-type>
</mime-info>
