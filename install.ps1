<#
.SYNOPSIS
Installs or upgrades Symbiote for this user. It never changes SYMBIOTE_HOME.
.PARAMETER Source
A git URL, or a folder that holds a clone. By default $env:SYMBIOTE_SOURCE, since `irm ... | iex` takes no arguments;
else the clone that holds this script; else the source of the last run.
.PARAMETER Ref
The branch or tag to take from a git URL.
.PARAMETER Extras
Any of browser, calendar, heic, mail, matrix, postgres, semantic, slack, voice and whatsapp, or all. Installed ones stay.
.PARAMETER NoInit
Do not go on to `symbiote init`.
#>
param([string]$Source = $env:SYMBIOTE_SOURCE, [string]$Ref, [string[]]$Extras, [switch]$NoInit)

# Under iex this runs in the user's own session. So it has a scope of its own, and throws where exit would close the window.
& {
    $ErrorActionPreference = 'Stop'
    $PSNativeCommandUseErrorActionPreference = $false
    $windows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    if ($windows) {
        $prefix = Join-Path $env:LOCALAPPDATA 'Symbiote'
        $bin, $scripts, $exe = (Join-Path $prefix 'bin'), 'Scripts', '.exe'
    } else {
        $data = if ($env:XDG_DATA_HOME) { $env:XDG_DATA_HOME } else { Join-Path $HOME '.local/share' }
        $prefix = Join-Path $data 'symbiote'
        $bin, $scripts, $exe = (Join-Path $HOME '.local/bin'), 'bin', ''
    }
    $venv = Join-Path $prefix 'venv'
    $python, $symbiote = 'python', 'symbiote' | ForEach-Object { [IO.Path]::Combine($venv, $scripts, "$_$exe") }
    $originFile, $extrasFile = (Join-Path $prefix 'origin'), (Join-Path $prefix 'extras')

    # Windows PowerShell makes an error of whatever a program writes to a redirected standard error.
    function Test-Run($Program, [string[]]$Words) {
        $ErrorActionPreference = 'Continue'
        try { & $Program @Words *> $null; $LASTEXITCODE -eq 0 } catch { $false }
    }
    function Invoke-Step($Failure, $Program, [string[]]$Words) {
        $ErrorActionPreference = 'Continue'
        & $Program @Words
        if ($LASTEXITCODE -ne 0) { throw $Failure }
    }
    function Test-Clone($Folder) {
        (Test-Path -LiteralPath "$Folder/pyproject.toml" -ErrorAction Ignore) -and
        (Select-String -LiteralPath "$Folder/pyproject.toml" -Pattern '^name = "symbiote"' -Quiet)
    }
    function Remove-Folder($Folder) {
        if (Test-Path -LiteralPath $Folder) { Remove-Item -LiteralPath $Folder -Recurse -Force }
    }

    # What constraints.txt has wheels for. tantivy has none for Windows on Arm, which runs an x64 Python in emulation.
    $pythons = if ($env:PROCESSOR_IDENTIFIER -like 'ARM*') { 'cpython-3.13-windows-x86_64-none' } else { '>=3.11,<3.14' }
    $fits = '-c', ('import sys, sysconfig; ' +
        'sys.exit(not (3, 11) <= sys.version_info < (3, 15) or sysconfig.get_platform() == ''win-arm64'')')

    $uv = Test-Run uv '--version'
    if (-not $uv) {
        # The launcher's own choice is the newest Python, which may be too new.
        $launched = foreach ($version in '-3.13', '-3.12', '-3.11', '-3.14') {
            if (Test-Run py (@($version) + $fits)) { py $version -c 'import sys; print(sys.executable)' }
        }
        $base = @('py', 'python3', 'python') + @($launched) | Where-Object { Test-Run $_ $fits } | Select-Object -First 1
        if (-not $base) {
            throw 'Symbiote needs uv, or Python 3.11 to 3.14 (for x64, on Windows), and neither is on PATH. Try: winget install astral-sh.uv'
        }
    }
    $running = Test-Run $symbiote 'status'
    if ($running -and $windows) { throw 'Windows locks the files of a running program. Run `symbiote stop` first.' }
    $null = [IO.Directory]::CreateDirectory($prefix)
    if (-not $windows) { chmod 700 $prefix }  # A URL may hold a password.

    if (-not $Source) {
        if ($PSScriptRoot -and (Test-Clone $PSScriptRoot)) {
            $Source = $PSScriptRoot
        } elseif ([IO.File]::Exists($originFile)) {
            $Source, $lastRef = [IO.File]::ReadAllLines($originFile)
            if (-not $Ref) { $Ref = $lastRef }
        } else {
            throw 'Name the git URL or the clone to install from, as in: $env:SYMBIOTE_SOURCE = ''URL''; irm ... | iex'
        }
    }
    if ($Source -notmatch '^[^/\\]{2,}:' -and (Test-Clone $Source)) {
        if ($Ref) { throw '-Ref is for a git URL. In a clone, switch to the branch yourself.' }
        $clone = $Source = Convert-Path -LiteralPath $Source
    } else {
        if (-not (Test-Run git '--version')) { throw 'Installing from a URL needs git. Try: winget install Git.Git' }
        # The last copy stays until the new one is whole. It is kept afterwards, since extras are installed from it.
        $clone = Join-Path $prefix 'source'
        Remove-Folder "$clone.new"
        $words = @('clone', '--quiet', '--depth', '1') + @(if ($Ref) { '--branch', $Ref })
        $words += '--', ($Source -replace '^git\+'), "$clone.new"
        Invoke-Step 'The source is neither a clone of Symbiote nor a git URL that answers.' git $words
        if (-not (Test-Clone "$clone.new")) { Remove-Folder "$clone.new"; throw 'That repository does not hold Symbiote.' }
        Remove-Folder $clone
        [IO.Directory]::Move("$clone.new", $clone)
    }

    # The extras that are there already move to the tested versions too.
    $found = 'from symbiote.channels.table import installed_extras; print(*installed_extras())'
    $kept = if (Test-Run $python '-I', '-c', $found) { & $python -I -c $found }
    elseif ([IO.File]::Exists($extrasFile)) { [IO.File]::ReadAllText($extrasFile) }
    $names = @("$Extras $kept" -split '[,\s]+' | Where-Object { $_ } | Sort-Object -Unique)
    $known = [IO.File]::ReadAllText("$clone/pyproject.toml") -replace '(?s).*\[project.optional-dependencies|\[project.scripts.*'
    foreach ($name in $names) {
        if ($known -notmatch "(?m)^$([regex]::Escape($name)) = ") { throw "There is no extra named $name." }
    }
    $target = if ($names) { ".[$($names -join ',')]" } else { '.' }

    Write-Host "Installing Symbiote in $prefix"
    $failed = 'The install failed, for the reason above. It is safe to run this again.'
    $whole = Test-Run $python $fits
    # Relative paths from here on: uv splits the path of a constraints file at its spaces.
    Push-Location -LiteralPath $clone
    try {
        if ($uv) {
            if (-not $whole) { Invoke-Step $failed uv 'venv', '--quiet', '--clear', '--no-project', '--python', $pythons, $venv }
            $words = 'pip', 'install', '--quiet', '--python', $python, '--reinstall-package', 'symbiote'
            # Unlike pip, uv would leave compiling to the first start.
            if (-not $env:UV_COMPILE_BYTECODE) { $words += '--compile-bytecode' }
            Invoke-Step $failed uv ($words + '-c', 'constraints.txt', $target)
        } else {
            if (-not $whole) { Remove-Folder $venv }
            if (-not (Test-Run $python '-m', 'pip', '--version')) { Invoke-Step $failed $base '-m', 'venv', $venv }
            Invoke-Step $failed $python '-m', 'pip', 'install', '--quiet', '-c', 'constraints.txt', $target
        }
    } finally { Pop-Location }
    [IO.File]::Copy("$clone/constraints.txt", "$venv/constraints.txt", $true)
    [IO.File]::WriteAllLines($originFile, [string[]]($Source, "$Ref"))
    [IO.File]::WriteAllText($extrasFile, $names -join ',')
    Invoke-Step $failed $symbiote '--version'

    # A folder of its own: the environment's would put its python on PATH too.
    $null = [IO.Directory]::CreateDirectory($bin)
    $link, $command = (Join-Path $bin "symbiote$exe"), 'symbiote'
    $onPath = ($env:PATH -split [IO.Path]::PathSeparator) -contains $bin
    if ($windows) {
        [IO.File]::Copy($symbiote, $link, $true)
        # Read and written unexpanded, so that the entries with %NAME% in them survive.
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        $path = $key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if (($path -split ';') -notcontains $bin) {
            $key.SetValue('Path', "$path;$bin".TrimStart(';'), 'ExpandString')
            # Removing a variable that is not there makes Windows tell new terminals of the change.
            [Environment]::SetEnvironmentVariable('SYMBIOTE_INSTALLING', $null, 'User')
            Write-Host "Added $bin to your PATH. Terminals that are open now may not see it."
        }
        $key.Close()
        if (-not $onPath) { $env:PATH += ";$bin" }
        Write-Host "Windows has no sandbox, so each of the agent's commands will need your approval."
    } else {
        $foreign = [IO.File]::Exists($link) -and (readlink $link) -ne $symbiote
        if ($foreign) { Write-Host "$link is another program, and was left alone." }
        else { Invoke-Step $failed ln '-sf', $symbiote, $link }
        if ($foreign -or -not $onPath) { $command = "& '$($symbiote -replace "'", "''")'" }
        if ($IsLinux -and -not (Test-Run bwrap '--version')) {
            Write-Host "bubblewrap is missing, so each of the agent's commands will need your approval."
        }
    }

    $agentHome = if ($env:SYMBIOTE_HOME) { $env:SYMBIOTE_HOME } else { Join-Path $HOME '.symbiote' }
    if ($running) {
        Write-Host "The old version is still running. Next: $command restart"
    } elseif (Test-Path -LiteralPath "$agentHome/symbiote.json") {
        Write-Host "Your settings are kept. Next: $command start"
    } elseif ($NoInit -or [Console]::IsInputRedirected -or [Console]::IsOutputRedirected) {
        Write-Host "Next: $command init"
    } else {
        & $symbiote init
    }
}
