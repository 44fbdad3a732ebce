# cmake -DFOLDER=… -DOUTPUT=… -P embed.cmake writes each .wgsl file under FOLDER as {"name", "text"}, for C++.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.wgsl)
set(entries "")
foreach(file ${files})
  file(READ ${FOLDER}/${file} text)
  string(REGEX REPLACE "\\.wgsl$" "" name ${file})
  string(APPEND entries "{\"${name}\", R\"wgsl(${text})wgsl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
