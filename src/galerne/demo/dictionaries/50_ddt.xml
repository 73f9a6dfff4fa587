<?xml version="1.0" encoding="utf-8"?>
<!-- The gateway of a departmental land office (DDT). It reads variables of both its parents, essl and site. -->
<creole>
  <files>
    <package>mapproxy</package>
    <service servicelist="maps">mapproxy</service>
    <file name="/etc/mapproxy/mapproxy.yaml" filelist="maps"/>
  </files>
  <variables>
    <family name="General">
      <variable name="motd" redefine="True"/>
    </family>
    <family name="Services">
      <variable name="maps_enabled" type="oui/non" description="Keep a local cache of maps">
        <value>oui</value>
      </variable>
    </family>
    <family name="Maps" icon="map">
      <variable name="maps_source" type="web_address" description="Tile server">
        <value>https://maps.example.org/wmts</value>
      </variable>
      <variable name="maps_layers" type="string" description="Layers to cache" multi="True">
        <value>cadastre</value>
        <value>roads</value>
      </variable>
      <variable name="maps_cache_size" type="number" description="Cache, in GB">
        <value>50</value>
      </variable>
      <variable name="maps_name" type="domain_strict" description="Name of the cache"/>
    </family>
  </variables>
  <constraints>
    <fill name="concat" target="motd">
      <param type="eole">fqdn</param>
      <param>, gateway of the land office of </param>
      <param type="eole">town</param>
    </fill>
    <check name="valid_enum" target="maps_layers">
      <param>['cadastre', 'roads', 'aerial', 'floods', 'farmland']</param>
      <param name="checkval">False</param>
    </check>
    <check name="valid_entier" target="maps_cache_size">
      <param name="mini">1</param>
      <param name="maxi">2000</param>
    </check>
    <fill name="concat" target="maps_name">
      <param>maps.</param>
      <param type="eole">domain</param>
    </fill>
    <condition name="disabled_if_in" source="maps_enabled">
      <param>non</param>
      <target type="family">maps</target>
      <target type="filelist">maps</target>
      <target type="servicelist">maps</target>
    </condition>
  </constraints>
</creole>
