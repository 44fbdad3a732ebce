# cmake -DFOLDER=… -DOUTPUT=… -P embed.cmake writes each text file under FOLDER as {"name", "text"}, for C++. The name
# of a .wgsl file has no ending.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*)
list(FILTER files INCLUDE REGEX "\\.(wgsl|html|css|js|svg)$")
set(entries "")
foreach(file ${files})
  file(READ ${FOLDER}/${file} text)
  string(REGEX REPLACE "\\.wgsl$" "" name ${file})
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
