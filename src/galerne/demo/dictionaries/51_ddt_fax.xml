<?xml version="1.0" encoding="utf-8"?>
<!-- The fax relay of release 2.8. Release 2.9 drops it. -->
<creole>
  <files>
    <package>hylafax-server</package>
    <service servicelist="fax">hylafax</service>
    <file name="/etc/hylafax/config" filelist="fax"/>
  </files>
  <variables>
    <family name="Services">
      <variable name="fax_enabled" type="oui/non" description="Turn faxes into mail">
        <value>non</value>
      </variable>
    </family>
    <family name="Fax" icon="printer">
      <variable name="fax_device" type="filename" description="Modem">
        <value>/dev/ttyS0</value>
      </variable>
      <variable name="fax_mail" type="mail" description="Recipient"/>
    </family>
  </variables>
  <constraints>
    <fill name="calc_val" target="fax_mail">
      <param type="eole">site_contact</param>
    </fill>
    <condition name="disabled_if_in" source="fax_enabled">
      <param>non</param>
      <target type="family">fax</target>
      <target type="filelist">fax</target>
      <target type="servicelist">fax</target>
    </condition>
  </constraints>
</creole>
