; A template that package.py fills in.

[Setup]
AppId=$identifier
AppName=histofit
AppVersion=$version
AppComments=$summary
DefaultDirName={autopf}\histofit
DisableProgramGroupPage=yes
; People on managed computers have no administrator's password.
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
ChangesAssociations=yes
LicenseFile=$licence
SetupIconFile=$icon
UninstallDisplayIcon={app}\histofit-gui.exe
OutputDir=$folder
OutputBaseFilename=$name
SolidCompression=yes
WizardStyle=modern

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
; An older version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "$app\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs

[Icons]
Name: "{autoprograms}\histofit"; Filename: "{app}\histofit-gui.exe"; Comment: "$summary"
Name: "{autodesktop}\histofit"; Filename: "{app}\histofit-gui.exe"; Tasks: desktopicon

[Registry]
Root: HKA; Subkey: "Software\Classes\histofit.Image"; ValueType: string; ValueData: "Image"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\histofit.Image\DefaultIcon"; ValueType: string; ValueData: "{app}\histofit-gui.exe,0"
Root: HKA; Subkey: "Software\Classes\histofit.Image\shell\open\command"; ValueType: string; ValueData: """{app}\histofit-gui.exe"" ""%1"""
Root: HKA; Subkey: "Software\Classes\Applications\histofit-gui.exe"; ValueType: string; ValueName: "FriendlyAppName"; ValueData: "histofit"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\.$project_extension"; ValueType: string; ValueData: "histofit.Project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\histofit.Project"; ValueType: string; ValueData: "histofit project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\histofit.Project\shell\open\command"; ValueType: string; ValueData: """{app}\histofit-gui.exe"" ""%1"""
; Each suffix gains an entry under Open with, and keeps its default program.
$open_with

[Run]
Filename: "{app}\histofit-gui.exe"; Description: "{cm:LaunchProgram,histofit}"; Flags: nowait postinstall skipifsilent
