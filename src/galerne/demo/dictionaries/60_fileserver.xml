<?xml version="1.0" encoding="utf-8"?>
<!-- A file server: shares, quotas, printing and backups. -->
<creole>
  <files>
    <service>smbd</service>
    <file name="/etc/samba/smb.conf"/>
    <package>restic</package>
    <service servicelist="backup">restic-backup.timer</service>
    <file name="/etc/restic/backup.env" filelist="backup"/>
    <package>cups</package>
    <service servicelist="printing">cups</service>
    <file name="/etc/cups/cupsd.conf" filelist="printing"/>
  </files>
  <variables>
    <family name="Services">
      <variable name="backup_enabled" type="oui/non" description="Back up the shares">
        <value>oui</value>
      </variable>
      <variable name="printing_enabled" type="oui/non" description="Share printers">
        <value>non</value>
      </variable>
    </family>
    <family name="File sharing" icon="folder">
      <variable name="netbios_name" type="netbios" description="NetBIOS name" auto_freeze="True"/>
      <variable name="workgroup" type="netbios" description="Workgroup">
        <value>office</value>
      </variable>
      <variable name="smb_description" type="string" description="Description shown to clients"/>
      <variable name="smb_min_protocol" type="string" description="Oldest protocol accepted" mode="expert">
        <value>SMB3</value>
      </variable>
      <variable name="smb_encryption" type="yes/no" description="Require encryption" mode="expert">
        <value>yes</value>
      </variable>
      <variable name="recycle_days" type="number" description="Days in the recycle bin">
        <value>30</value>
      </variable>
      <variable name="user_quota" type="number" description="Quota of a user, in GB">
        <value>20</value>
      </variable>
      <variable name="share_name" type="string" description="Share" multi="True" mandatory="True"/>
      <variable name="share_path" type="filename" description="Folder"/>
      <variable name="share_group" type="unix_user" description="Group that has access">
        <value>staff</value>
      </variable>
      <variable name="share_writable" type="oui/non" description="Writable">
        <value>oui</value>
      </variable>
    </family>
    <family name="Backup" icon="archive">
      <variable name="backup_host" type="domain" description="Backup server" mandatory="True"/>
      <variable name="backup_repository" type="string" description="Repository"/>
      <variable name="backup_password" type="password" description="Password of the repository" mandatory="True"/>
      <variable name="backup_schedule" type="schedule" description="Frequency">
        <value>daily</value>
      </variable>
      <variable name="backup_keep" type="number" description="Backups kept">
        <value>30</value>
      </variable>
      <variable name="backup_exclude" type="string" description="Files left out" multi="True" mandatory="False">
        <value>*.tmp</value>
        <value>Thumbs.db</value>
      </variable>
      <variable name="backup_bandwidth" type="number" description="Upload limit, in Mbit/s" mode="expert"/>
    </family>
    <family name="Printing" icon="printer">
      <variable name="paper_size" type="string" description="Paper">
        <value>A4</value>
      </variable>
      <variable name="printer_name" type="hostname_strict" description="Printer" multi="True"/>
      <variable name="printer_host" type="domain" description="Address"/>
      <variable name="printer_colour" type="boolean" description="Prints in colour">
        <value>False</value>
      </variable>
    </family>
    <separators>
      <separator name="share_name">Shares</separator>
      <separator name="printer_name">Printers</separator>
    </separators>
  </variables>
  <constraints>
    <fill name="calc_val" target="netbios_name">
      <param type="eole">hostname</param>
    </fill>
    <check name="valid_differ" target="workgroup">
      <param type="eole">netbios_name</param>
    </check>
    <fill name="concat" target="smb_description">
      <param>Files of </param>
      <param type="eole">town</param>
    </fill>
    <check name="valid_enum" target="smb_min_protocol">
      <param>['SMB2', 'SMB3']</param>
    </check>
    <check name="valid_entier" target="recycle_days">
      <param name="mini">0</param>
      <param name="maxi">365</param>
    </check>
    <group master="share_name">
      <slave>share_path</slave>
      <slave>share_group</slave>
      <slave>share_writable</slave>
    </group>
    <fill name="concat" target="share_path">
      <param>/srv/shares/</param>
      <param type="eole">share_name</param>
    </fill>
    <auto name="concat" target="backup_repository">
      <param>sftp:</param>
      <param type="eole">backup_host</param>
      <param>:/backups/</param>
      <param type="eole">fqdn</param>
    </auto>
    <check name="valid_entier" target="backup_keep">
      <param name="mini">1</param>
      <param name="maxi">1000</param>
    </check>
    <condition name="disabled_if_in" source="backup_enabled">
      <param>non</param>
      <target type="family">backup</target>
      <target type="filelist">backup</target>
      <target type="servicelist">backup</target>
    </condition>
    <check name="valid_enum" target="paper_size">
      <param>['A4', 'A3', 'Letter']</param>
    </check>
    <group master="printer_name">
      <slave>printer_host</slave>
      <slave>printer_colour</slave>
    </group>
    <fill name="concat" target="printer_host">
      <param type="eole">printer_name</param>
      <param>.</param>
      <param type="eole">domain</param>
    </fill>
    <condition name="disabled_if_in" source="printing_enabled">
      <param>non</param>
      <target type="family">printing</target>
      <target type="filelist">printing</target>
      <target type="servicelist">printing</target>
    </condition>
  </constraints>
  <help>
    <variable name="netbios_name">Workstations remember it, so it is frozen by the first report.</variable>
    <variable name="user_quota">0 means no limit.</variable>
  </help>
</creole>
