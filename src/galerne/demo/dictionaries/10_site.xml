<?xml version="1.0" encoding="utf-8"?>
<!-- Where a server stands. A site variant sets these once for all the servers of a site. -->
<creole>
  <files>
    <file name="/etc/machine-info"/>
  </files>
  <variables>
    <family name="Site" icon="map-pin">
      <variable name="site_code" type="string" description="Site code" mandatory="True"/>
      <variable name="town" type="string" description="Town" mandatory="True"/>
      <variable name="postcode" type="string" description="Postcode" mandatory="True"/>
      <variable name="street" type="string" description="Street address"/>
      <variable name="site_label" type="string" description="Label on maps and in alerts"/>
      <variable name="latitude" type="float" description="Latitude"/>
      <variable name="longitude" type="float" description="Longitude"/>
      <variable name="site_contact" type="mail" description="Local contact"/>
      <variable name="opening_hours" type="string" description="Opening hours">
        <value>08:30-17:30</value>
      </variable>
      <variable name="room" type="string" description="Room and rack"/>
      <variable name="warranty_end" type="date" description="End of the warranty" mode="expert"/>
    </family>
    <separators>
      <separator name="latitude">Geolocation</separator>
      <separator name="site_contact">On the spot</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_regexp" target="site_code">
      <param name="exp_reg">[0-9]{7}[A-Z]$</param>
      <param name="err_msg">must be seven digits and a capital letter</param>
    </check>
    <check name="valid_regexp" target="postcode">
      <param name="exp_reg">[0-9]{5}$</param>
      <param name="err_msg">must be five digits</param>
    </check>
    <fill name="concat" target="site_label">
      <param type="eole">town</param>
      <param> (</param>
      <param type="eole">postcode</param>
      <param>)</param>
    </fill>
    <fill name="concat" target="site_contact">
      <param>it@</param>
      <param type="eole">domain</param>
    </fill>
  </constraints>
  <help>
    <family name="Site">Set these on the variant of the site, not on each server.</family>
    <variable name="site_code">Three digits for the department, four for the site and a letter, as in 0210001A.</variable>
  </help>
</creole>
